package corpus_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
	"github.com/mcpverdict/mcpverdict/tests/cases"
	"github.com/mcpverdict/mcpverdict/tests/harness"
)

func TestExtProc(t *testing.T) {
	client := extprocv3.NewExternalProcessorClient(harness.Serve(t, "--tools", cases.ToolsFile(t)).Dial())
	for _, mode := range []filterv3.ProcessingMode_BodySendMode{filterv3.ProcessingMode_BUFFERED, filterv3.ProcessingMode_FULL_DUPLEX_STREAMED} {
		for _, request := range requests(t) {
			t.Run(mode.String()+"/"+request.Name, func(t *testing.T) {
				stream, err := client.Process(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				exchange := procExchange{t, stream}
				answer := exchange.decision(request, mode)
				refusal := answer.GetImmediateResponse()
				if passes := request.Expect.Verdict != nil; passes != (refusal == nil) {
					t.Fatalf("want pass %t %s, got %.600v", passes, request.Expect.Mismatch, answer)
				}
				if refusal != nil {
					request.Expect.AssertReply(t, &pb.HttpReply{
						Status:  uint32(refusal.GetStatus().GetCode()), //nolint:gosec // An HTTP status is small and positive.
						Headers: procEdits(t, refusal.GetHeaders()).GetSet(),
						Body:    refusal.GetBody(),
					})
					return
				}
				reply := answer.GetRequestHeaders().GetResponse()
				if reply == nil {
					reply = answer.GetRequestBody().GetResponse()
				}
				request.Expect.Verdict.AssertEdits(t, procEdits(t, reply.GetHeaderMutation()))
				if mode == filterv3.ProcessingMode_FULL_DUPLEX_STREAMED && len(request.Body) > 0 && !bytes.Equal(exchange.returnedBody(), request.Body) {
					t.Error("the body that came back differs")
				}
			})
		}
	}
}

// procExchange plays Envoy's part in one ext_proc stream.
type procExchange struct {
	t      *testing.T
	stream extprocv3.ExternalProcessor_ProcessClient
}

// decision returns the reply that holds the refusal or the edits.
func (e procExchange) decision(request cases.Request, mode filterv3.ProcessingMode_BodySendMode) *extprocv3.ProcessingResponse {
	lines := &corev3.HeaderMap{}
	for _, line := range append([][2]string{{":method", request.HTTPMethod}, {":path", "/mcp"}}, request.Headers...) {
		lines.Headers = append(lines.Headers, &corev3.HeaderValue{Key: strings.ToLower(line[0]), RawValue: []byte(line[1])})
	}
	size := len(request.Body)
	e.send(&extprocv3.ProcessingRequest{
		ProtocolConfig: &extprocv3.ProtocolConfiguration{RequestBodyMode: mode, ResponseBodyMode: mode},
		Request:        &extprocv3.ProcessingRequest_RequestHeaders{RequestHeaders: &extprocv3.HttpHeaders{Headers: lines, EndOfStream: size == 0}},
	})
	if size == 0 {
		return e.receive()
	}
	chunks := slices.Collect(slices.Chunk(request.Body, size/3+1))
	if mode == filterv3.ProcessingMode_BUFFERED {
		if early := e.receive(); early.GetImmediateResponse() != nil {
			return early
		}
		chunks = [][]byte{request.Body}
	}
	for i, chunk := range chunks {
		e.send(&extprocv3.ProcessingRequest{
			Request: &extprocv3.ProcessingRequest_RequestBody{RequestBody: &extprocv3.HttpBody{Body: chunk, EndOfStream: i == len(chunks)-1}},
		})
	}
	return e.receive()
}

func (e procExchange) returnedBody() (body []byte) {
	for {
		chunk := e.receive().GetRequestBody().GetResponse().GetBodyMutation().GetStreamedResponse()
		if chunk == nil {
			e.t.Fatal("a reply is not a chunk of the request's body")
		}
		if body = append(body, chunk.GetBody()...); chunk.GetEndOfStream() {
			return body
		}
	}
}

func (e procExchange) send(message *extprocv3.ProcessingRequest) {
	_ = e.stream.Send(message) // An early refusal ends the stream, and receive shows how.
}

func (e procExchange) receive() *extprocv3.ProcessingResponse {
	answer, err := e.stream.Recv()
	if err != nil {
		e.t.Fatalf("the stream ended, which Envoy may take for a pass: %v", err)
	}
	return answer
}

// procEdits reads raw_value and not value, as Envoy's ext_proc filter does.
func procEdits(t *testing.T, mutation *extprocv3.HeaderMutation) *pb.HeaderEdits {
	t.Helper()
	edits := &pb.HeaderEdits{Remove: mutation.GetRemoveHeaders()}
	for _, option := range mutation.GetSetHeaders() {
		if option.GetAppendAction() != corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD {
			t.Errorf("%s is appended, not replaced", option.GetHeader().GetKey())
		}
		edits.Set = append(edits.Set, &pb.Header{Name: option.GetHeader().GetKey(), Value: option.GetHeader().GetRawValue()})
	}
	return edits
}
