package finding

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
)

// Reply is an HTTP response that is ready to send.
type Reply struct {
	Status  int
	Headers []header.Field
	Body    []byte
}

// Reply returns the response that refuses a request for this finding.
func (f *Finding) Reply() Reply {
	return Reply{
		Status:  reasons[f.Reason].status,
		Headers: []header.Field{{Name: header.ContentType, Value: header.JSON}},
		Body:    f.errorResponse(f.ID, reasons[f.Reason].code),
	}
}

// Failure returns the JSON-RPC error that answers the request id in the server's place.
func (f *Finding) Failure(id string) []byte { return f.errorResponse(id, codeInternalError) }

// ToolError returns the result of a failed tool call, which a model can read and act on.
// A modern result must state its type.
func (f *Finding) ToolError(id string, modern bool) []byte {
	text, _ := json.Marshal(f.clientMessage) // A string always encodes.
	resultType := ""
	if modern {
		resultType = `"resultType":"complete",`
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":{%s"content":[{"type":"text","text":%s}],"isError":true}}`, id, resultType, text)
}

// errorObject is a JSON-RPC error.
type errorObject struct {
	Code    int       `json:"code"`
	Data    errorData `json:"data"`
	Message string    `json:"message"`
}

// errorData holds the facts that a client is told.
type errorData struct {
	Cause     json.RawMessage `json:"cause,omitempty"`
	Header    string          `json:"header,omitempty"`
	Pointer   string          `json:"pointer,omitempty"`
	Reason    string          `json:"reason"`
	Requested *string         `json:"requested,omitempty"`
	Rule      string          `json:"rule,omitempty"`
	Supported []string        `json:"supported,omitempty"`
}

// errorResponse is one line of JSON, whatever the finding holds.
func (f *Finding) errorResponse(id string, code int) []byte {
	data := errorData{Cause: f.ServerError, Header: f.Header, Pointer: f.Pointer, Reason: f.Reason.String(), Rule: f.Rule}
	if f.Versions != nil {
		data.Requested, data.Supported = &f.Versions.Requested, f.Versions.Supported
	}
	encoded, err := json.Marshal(errorObject{Code: code, Data: data, Message: f.clientMessage})
	if err != nil {
		panic(fmt.Errorf("finding %s holds data that is not JSON: %w", f.Reason, err))
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":%s}`, cmp.Or(id, "null"), encoded)
}
