package response_test

import (
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

// Some clients read a GET's body as events whatever its type, and would resume from this untagged id.
func TestEventsCannotHideBehindALimitInAJSONBody(t *testing.T) {
	limits := mcp.DefaultLimits()
	hidden := "\n\nid: untagged\ndata: x\n\n"
	for name, c := range map[string]struct {
		start string
		frame int
	}{
		"nesting":       {start: strings.Repeat("[", limits.Nesting+1)},
		"batch":         {start: "[" + strings.Repeat("{},", limits.Batch+1)},
		"repaired size": {start: strings.Repeat("\xff", 100), frame: 200},
	} {
		t.Run(name, func(t *testing.T) {
			for _, kind := range []mcp.StreamKind{mcp.Listen, mcp.Resume, mcp.HTTPSSE} {
				get := setup{kind: kind, version: legacy, mediaType: header.JSON, frame: c.frame}
				get.start(t).write(c.start + hidden).end().released("").violated("LIMIT_EXCEEDED")
			}
		})
	}
}

func TestPlainJSONPassesOnAGET(t *testing.T) {
	for _, body := range []string{`{"status":"ok"}`, "\uFEFF{}"} {
		setup{kind: mcp.Listen, version: legacy, mediaType: header.JSON}.start(t).write(body).end().released(body).violated()
	}
}
