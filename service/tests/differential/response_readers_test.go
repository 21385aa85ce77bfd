package differential

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A stream's reading has, for each response that the client finds, the key under which
// it would look for the request. No reader stops at the first response.
func responseReaders(t *testing.T) []reader[stream, []any] {
	return []reader[stream, []any]{
		{"Go", func(streams []stream) (readings [][]any) {
			synctest.Test(t, func(t *testing.T) {
				for _, s := range streams {
					readings = append(readings, readWithGoClient(t, s))
				}
				time.Sleep(time.Minute) // the SDK drains a body after it has failed
			})
			return readings
		}},
		{"Python", script[stream, []any](t, python(t), "read_responses.py")},
		{"TypeScript", script[stream, []any](t, node(t), "read-responses.mjs")},
	}
}

// readWithGoClient runs on synctest's clock, where the timeout comes as soon as the SDK is idle.
func readWithGoClient(t *testing.T, s stream) (ids []any) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var transport mcp.Transport = &mcp.IOTransport{Reader: io.NopCloser(bytes.NewReader(s.Body)), Writer: discard{}}
	if s.MediaType != "" {
		transport = &mcp.StreamableClientTransport{Endpoint: "http://localhost/mcp", HTTPClient: &http.Client{Transport: s}, MaxRetries: -1}
	}
	connection, err := transport.Connect(ctx)
	must(t, err)
	defer connection.Close()
	// The SDK stops reading at the answer to its call, so this call gets none.
	unanswered, err := jsonrpc.MakeID("unanswered")
	must(t, err)
	must(t, connection.Write(ctx, &jsonrpc.Request{ID: unanswered, Method: "ping"}))
	for {
		message, err := connection.Read(ctx)
		if err != nil {
			return ids
		}
		if answer, ok := message.(*jsonrpc.Response); ok && answer.ID != unanswered {
			ids = append(ids, answer.ID.Raw())
		}
	}
}

// RoundTrip serves the stream from memory, once.
func (s stream) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodPost {
		return nil, errors.New("the stream cannot be resumed")
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {s.MediaType}}, Body: io.NopCloser(&paced{s.Body})}, nil
}

// paced gives a line only when the messages so far have been taken, since the SDK
// discards those that are queued when a later one is malformed.
type paced struct{ rest []byte }

func (p *paced) Read(buffer []byte) (int, error) {
	if time.Sleep(time.Nanosecond); len(p.rest) == 0 {
		return 0, io.EOF
	}
	line, _, _ := bytes.Cut(p.rest, []byte("\n"))
	size := copy(buffer, p.rest[:min(len(line)+1, len(p.rest))])
	p.rest = p.rest[size:]
	return size, nil
}

type discard struct{}

func (discard) Write(data []byte) (int, error) { return len(data), nil }
func (discard) Close() error                   { return nil }
