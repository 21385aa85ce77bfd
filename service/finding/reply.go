package finding

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	"github.com/mcpverdict/mcpverdict/service/header"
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

// errorResponse is one line of JSON, whatever the finding holds.
func (f *Finding) errorResponse(id string, code int) []byte {
	data := map[string]any{"reason": f.Reason.String()}
	if f.Header != "" {
		data["header"] = f.Header
	}
	if f.Pointer != "" {
		data["pointer"] = f.Pointer
	}
	maps.Copy(data, f.Data)
	failure, err := json.Marshal(map[string]any{"code": code, "message": f.Message, "data": data})
	if err != nil {
		panic(fmt.Errorf("finding %s holds data that is not JSON: %w", f.Reason, err))
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":%s}`, cmp.Or(id, "null"), failure)
}
