package message_test

import (
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/message"
)

func TestTraceContext(t *testing.T) {
	for meta, want := range map[string][2]string{
		`{"a":{"traceparent":"x"},"traceparent":"00-\u0061","tracestate":"k=v"}`: {"00-a", "k=v"},
		`{"traceparent":7,"tracestate":"` + strings.Repeat("x", 2000) + `"}`:     {},
		`["traceparent"]`: {},
		`{"traceparent":`: {},
	} {
		var judge message.Judge
		line := `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"_meta":` + meta + `}}`
		result := judge.Decide(&message.Settings{Limits: mcp.DefaultLimits()}, []byte(line), nil)
		if parent, state := result.Meta.TraceContext(); [2]string{parent, state} != want {
			t.Errorf("%.80s: got %q and %q, want %q", meta, parent, state, want)
		}
	}
}
