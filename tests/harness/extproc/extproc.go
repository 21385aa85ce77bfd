// Package extproc plays Envoy's part in an ext_proc stream, for tests that must
// choose each message.
package extproc

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/mcpverdict/mcpverdict/tests/harness"
)

// Mode is a body mode of the filter.
type Mode = filterv3.ProcessingMode_BodySendMode

// The body modes that work in both directions.
const (
	Buffered = filterv3.ProcessingMode_BUFFERED
	Duplex   = filterv3.ProcessingMode_FULL_DUPLEX_STREAMED
)

// Request is the client's request, with what the filters before this one have found.
type Request struct {
	Method, Path string
	Headers      [][2]string
	Body         []byte
	Metadata     *corev3.Metadata
}

// Call is one stream.
type Call struct {
	// Cancel ends the stream as Envoy does when the client or the server has gone.
	Cancel context.CancelFunc

	t      testing.TB
	mode   Mode
	stream extprocv3.ExternalProcessor_ProcessClient
}

// Open begins a stream that has one body mode in both directions.
func Open(t testing.TB, connection grpc.ClientConnInterface, profile string, mode Mode) *Call {
	t.Helper()
	ctx, cancel := context.WithCancel(metadata.AppendToOutgoingContext(harness.Patient(t), "x-mcpverdict-profile", profile))
	t.Cleanup(cancel)
	stream, err := extprocv3.NewExternalProcessorClient(connection).Process(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return &Call{Cancel: cancel, t: t, mode: mode, stream: stream}
}

// HeaderMap returns header lines as Envoy sends them: in lower case, and Host as :authority.
func HeaderMap(lines [][2]string) *corev3.HeaderMap {
	headers := &corev3.HeaderMap{}
	for _, line := range lines {
		name := strings.ToLower(line[0])
		if name == "host" {
			name = ":authority"
		}
		headers.Headers = append(headers.Headers, &corev3.HeaderValue{Key: name, RawValue: []byte(line[1])})
	}
	return headers
}

// Decide sends a whole request, and returns the reply that holds the refusal or the edits.
// In full duplex, ReadBody then gives the body of a request that has passed.
func (c *Call) Decide(request Request) *extprocv3.ProcessingResponse {
	c.t.Helper()
	c.SendRequestHeaders(request)
	if len(request.Body) == 0 {
		return c.Receive()
	}
	chunks := slices.Collect(slices.Chunk(request.Body, len(request.Body)/3+1))
	if c.mode == Buffered {
		if early := c.Receive(); early.GetImmediateResponse() != nil {
			return early
		}
		chunks = [][]byte{request.Body}
	}
	for i, chunk := range chunks {
		c.SendRequestBody(chunk, i == len(chunks)-1)
	}
	return c.Receive()
}

// SendRequestHeaders sends the first message. It ends the request if that has no body.
func (c *Call) SendRequestHeaders(request Request) {
	lines := HeaderMap(append([][2]string{{":method", request.Method}, {":path", request.Path}}, request.Headers...))
	c.send(&extprocv3.ProcessingRequest{
		ProtocolConfig:  &extprocv3.ProtocolConfiguration{RequestBodyMode: c.mode, ResponseBodyMode: c.mode},
		MetadataContext: request.Metadata,
		Request:         &extprocv3.ProcessingRequest_RequestHeaders{RequestHeaders: &extprocv3.HttpHeaders{Headers: lines, EndOfStream: len(request.Body) == 0}},
	})
}

// SendRequestBody sends a chunk from the client.
func (c *Call) SendRequestBody(chunk []byte, last bool) {
	c.send(&extprocv3.ProcessingRequest{
		Request: &extprocv3.ProcessingRequest_RequestBody{RequestBody: &extprocv3.HttpBody{Body: chunk, EndOfStream: last}},
	})
}

// SendResponseHeaders sends the start of the server's response.
func (c *Call) SendResponseHeaders(status int, headers [][2]string, last bool) {
	lines := HeaderMap(append([][2]string{{":status", strconv.Itoa(status)}}, headers...))
	c.send(&extprocv3.ProcessingRequest{
		Request: &extprocv3.ProcessingRequest_ResponseHeaders{ResponseHeaders: &extprocv3.HttpHeaders{Headers: lines, EndOfStream: last}},
	})
}

// SendResponseBody sends a chunk from the server.
func (c *Call) SendResponseBody(chunk []byte, last bool) {
	c.send(&extprocv3.ProcessingRequest{
		Request: &extprocv3.ProcessingRequest_ResponseBody{ResponseBody: &extprocv3.HttpBody{Body: chunk, EndOfStream: last}},
	})
}

func (c *Call) send(message *extprocv3.ProcessingRequest) {
	_ = c.stream.Send(message) // An early refusal ends the stream, and Receive shows how.
}

// Receive returns the next reply.
func (c *Call) Receive() *extprocv3.ProcessingResponse {
	c.t.Helper()
	reply, err := c.stream.Recv()
	if err != nil {
		c.t.Fatalf("the stream ended, which Envoy may take for a pass: %v", err)
	}
	return reply
}

// ReadBody returns the body that comes back in full duplex, to its end.
func (c *Call) ReadBody() (body []byte) {
	c.t.Helper()
	for {
		reply := c.Receive()
		chunk := Common(reply).GetBodyMutation().GetStreamedResponse()
		if chunk == nil {
			c.t.Fatalf("a reply is not a chunk of a body: %.600v", reply)
		}
		body = append(body, chunk.GetBody()...)
		if chunk.GetEndOfStream() {
			return body
		}
	}
}

// AwaitEnd reads until the service ends the stream, and returns its error, if any.
func (c *Call) AwaitEnd() error {
	for {
		_, err := c.stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// Common returns the edits in a reply to headers or to a body, in either direction.
func Common(reply *extprocv3.ProcessingResponse) *extprocv3.CommonResponse {
	return cmp.Or(
		reply.GetRequestHeaders().GetResponse(), reply.GetRequestBody().GetResponse(),
		reply.GetResponseHeaders().GetResponse(), reply.GetResponseBody().GetResponse(),
	)
}
