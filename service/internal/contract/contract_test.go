package contract

import (
	"testing"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

// The doors convert these by number.
func TestEnumsMatchTheContract(t *testing.T) {
	for number, name := range pb.Reason_name {
		if got := "REASON_" + finding.Reason(number).String(); number != 0 && got != name {
			t.Errorf("reason %d is %s, want %s", number, got, name)
		}
	}
	for reason := range finding.Reasons() {
		if got := pb.Reason(reason).String(); got != "REASON_"+reason.String() {
			t.Errorf("the reason %s is %s in the contract", reason, got)
		}
	}
	for kind, want := range map[mcp.StreamKind]string{
		mcp.Post: "POST", mcp.Listen: "LISTEN", mcp.Resume: "RESUME",
		mcp.Stdio: "STDIO", mcp.HTTPSSE: "HTTP_SSE", mcp.PassThrough: "PASS_THROUGH",
	} {
		if got := pb.ExchangeKind(kind).String(); got != "EXCHANGE_KIND_"+want {
			t.Errorf("%s became %s", want, got)
		}
	}
	for kind, want := range map[jsonrpc.Kind]string{jsonrpc.Request: "REQUEST", jsonrpc.Notification: "NOTIFICATION", jsonrpc.Response: "RESPONSE"} {
		if got := pb.MessageKind(kind).String(); got != "MESSAGE_KIND_"+want {
			t.Errorf("%s became %s", want, got)
		}
	}
}
