package response_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/response"
)

func TestRedirectTargets(t *testing.T) {
	settings := &response.Settings{Limits: mcp.DefaultLimits(), Redirects: []string{"/v2", "/v3?a=1", "https://other.example/mcp"}}
	// An empty want is a refusal. A line feed parts two header lines.
	for _, c := range []struct{ path, location, want string }{
		{"/mcp", "/mcp/", "/mcp/"},
		{"/mcp", "mcp/", "/mcp/"},
		{"/mcp/", "HTTP://inner:8000/mcp#x", "/mcp"},
		{"/mcp?a=b|c", "//elsewhere.example/mcp/?a=b%7Cc", "/mcp/?a=b|c"},
		{"/a%20b", "/a%20b/", "/a%20b/"},
		{"/mcp", "/mcp/?a=1", ""},
		{"/mcp", "/mcp", ""},
		{"/mcp", "/mcp//", ""},
		{"/mcp", "", ""},
		{"/mcp", "/mcp/\n/token", ""},
		{"/mcp", "/mcp/, /token", ""},
		{"/mcp", "/x/../mcp/", ""},
		{"/mcp", `/mcp\`, ""},
		{"/mcp", "ftp://mcp.example/mcp/", ""},
		{"/mcp", "http:/mcp/", ""},
		{"/", "http://mcp.example", ""},
		{"/a/%2e%2e", "/a/%2e%2e/", ""},
		{"//elsewhere.example", "http://mcp.example//elsewhere.example/", ""},
		{"//elsewhere.example/mcp", "//elsewhere.example/mcp/", ""},
		{`/\elsewhere.example`, `/\elsewhere.example/`, ""},
		{"", "/", ""},

		{"/mcp", "/v2?b=2", "/v2?b=2"},
		{"/mcp", "http://MCP.example/v2", "/v2"},
		{"/mcp", "/v3?a=1", "/v3?a=1"},
		{"/mcp", "https://other.example/mcp", "https://other.example/mcp"},
		{"/mcp", "//other.example/mcp", "https://other.example/mcp"},
		{"", "/v2", "/v2"},
		{"", "v2", ""},
		{"/mcp", "/v3?a=2", ""},
		{"/mcp", "/v2/../token", ""},
		{"/mcp", "/v2x", ""},
		{"/mcp", "///v2", ""},
		{"/mcp", "//elsewhere.example/v2", ""},
		{"/mcp", "http://other.example/mcp", ""},
		{"/mcp", "https://other.example:444/mcp", ""},
		{"/mcp", "https://user@other.example/mcp", ""},
		{"/mcp", `https://elsewhere.example\@other.example/mcp`, ""},
	} {
		start := response.Start{Status: http.StatusTemporaryRedirect, Expectation: mcp.Expectation{Kind: mcp.Listen, Path: c.path, Host: "mcp.example"}}
		for line := range strings.SplitSeq(c.location, "\n") {
			start.Headers = append(start.Headers, header.Field{Name: "Location", Value: line})
		}
		guard := response.New(settings, start, response.Deps{Now: time.Now})
		head := guard.Head()
		guard.Stop()
		wantStatus, want := http.StatusTemporaryRedirect, []string{c.want}
		if c.want == "" {
			wantStatus, want = http.StatusBadGateway, nil
		}
		if got := header.Values(head.Edits.Apply(start.Headers), "location"); head.Status != wantStatus || !slices.Equal(got, want) {
			t.Errorf("%q to %q: want %d %q, got %d %q", c.path, c.location, wantStatus, want, head.Status, got)
		}
	}
}
