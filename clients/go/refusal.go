package mcpverdict

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

const (
	codeParseError     = -32700
	codeInvalidRequest = -32600
	codeInternalError  = -32603
)

// Refusal says that traffic must not be forwarded, and what to answer instead.
type Refusal struct {
	// Finding is the rule that was broken, or REASON_UNAVAILABLE.
	Finding *pb.Finding
	// Reply is the answer for the client, ready as it is.
	Reply *pb.HttpReply
	// Notes are the findings that would not have stopped the request.
	Notes []*pb.Finding
	// Cause is why nothing could be judged, and is otherwise nil. It is for logs:
	// it can name the service's address.
	Cause error
}

// Send writes the reply as the whole response.
func (r *Refusal) Send(w http.ResponseWriter) {
	Apply(&pb.HeaderEdits{Set: r.Reply.GetHeaders()}, w.Header())
	w.Header().Set("Content-Length", strconv.Itoa(len(r.Reply.GetBody())))
	w.WriteHeader(int(r.Reply.GetStatus()))
	_, _ = w.Write(r.Reply.GetBody()) // It fails only if the client has left.
}

// errorData is error.data in a reply.
type errorData struct {
	Reason string `json:"reason"`
	Value  int64  `json:"value,omitempty"`
	Limit  int64  `json:"limit,omitempty"`
}

// refuse makes a refusal in the service's form, for what never reaches the service.
// The id is JSON text, or empty if there is none.
func refuse(status uint32, code int, reason pb.Reason, message string, data errorData, id string) *Refusal {
	data.Reason = strings.TrimPrefix(reason.String(), "REASON_")
	// Strings and integers always encode.
	failure, _ := json.Marshal(map[string]any{"code": code, "message": message, "data": data})
	return &Refusal{
		Finding: &pb.Finding{Reason: reason, Message: message, Id: id},
		Reply: &pb.HttpReply{
			Status:  status,
			Headers: []*Header{{Name: "content-type", Value: []byte("application/json")}},
			Body:    fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":%s}`, cmp.Or(id, "null"), failure),
		},
	}
}

func tooLarge(size, limit int64, id string) *Refusal {
	return refuse(http.StatusRequestEntityTooLarge, codeInvalidRequest, pb.Reason_REASON_LIMIT_EXCEEDED,
		fmt.Sprintf("The body has at least %d bytes, and the limit is %d.", size, limit), errorData{Value: size, Limit: limit}, id)
}

func unavailable(cause error) *Refusal {
	refusal := refuse(http.StatusServiceUnavailable, codeInternalError, pb.Reason_REASON_UNAVAILABLE,
		"The gateway cannot check MCP traffic now.", errorData{}, "")
	refusal.Cause = cause
	return refusal
}
