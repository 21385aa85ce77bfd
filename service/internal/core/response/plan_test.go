package response_test

import (
	"slices"
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/response"
)

func TestOurOwnErrorOffersNoSession(t *testing.T) {
	for _, c := range []struct {
		mediaType           string
		hasSession, removed bool
	}{
		{"text/html", false, true},
		{"text/html", true, false},
		{header.JSON, false, false},
	} {
		start := response.Start{
			Expectation: mcp.Expectation{Kind: mcp.Post, FromVerdict: true, HasSession: c.hasSession, Pending: []mcp.Pending{{ID: "7"}}},
			Headers:     []header.Field{{Name: header.ContentType, Value: c.mediaType}, {Name: header.SessionID, Value: "s"}},
		}
		guard := response.New(&response.Settings{Limits: mcp.DefaultLimits()}, start, response.Deps{Budget: &fixedBudget{limit: 1 << 20}})
		if removed := slices.Contains(guard.Head().Edits.Remove, header.SessionID); removed != c.removed {
			t.Errorf("%+v: removed is %v", c, removed)
		}
		guard.Stop()
	}
}
