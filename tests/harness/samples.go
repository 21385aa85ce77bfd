package harness

import (
	"io"
	"net/http"
)

// A tool call, its result, and a notification that may come between them.
const (
	CallBody = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"purge"}}`
	Result   = `{"jsonrpc":"2.0","id":7,"result":{"content":[]}}`
	Progress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1}}`
)

// Call returns a POST of CallBody, with more header lines.
func Call(headers ...string) Request {
	return Request{Headers: append(headers, "Content-Type: application/json"), Body: CallBody}
}

// Answer is a handler that sends Result.
func Answer(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, Result) // A client that left shows in the test's own checks.
}

// Event returns data as one event of a stream.
func Event(data string) string { return "data: " + data + "\n\n" }
