package proxy

import (
	"strings"
	"testing"
)

func TestPathsStayUnderTheUpstreams(t *testing.T) {
	for _, test := range []struct{ base, asked, want string }{
		{"", "/a/b", "/a/b"},
		{"/", "/mcp", "/mcp"},
		{"/mcp", "/mcp", "/mcp"},
		{"/mcp", "/", "/mcp"},
		{"/mcp", "/mcp/", "/mcp/"},
		{"/mcp/", "/mcp", "/mcp"},
		{"/v1/mcp", "/mcp", "/v1/mcp"},
		{"/v1/mcp", "/mcp/", "/v1/mcp"},
		{"/a/mcp", "/b/mcp", "/a/mcp/b/mcp"},
		{"/mcp", "/mcp2", "/mcp/mcp2"},
		{"/base", "/mcp", "/base/mcp"},
		{"/mcp", "/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-protected-resource/mcp"},
		{"/sse", "/messages", "/messages"},
		{"/a/sse", "/a/messages", "/a/messages"},
		{"/a/sse", "/sse", "/a/sse"},
	} {
		server, err := parseUpstream("http://server" + test.base)
		if err != nil {
			t.Fatal(err)
		}
		if got := server.pathFor(test.asked); got != test.want {
			t.Errorf("under %q, %q became %q; want %q", test.base, test.asked, got, test.want)
		}
	}
}

func TestBadOptionsNameTheFlagAndNoSecret(t *testing.T) {
	for _, options := range []Options{
		{Upstream: "server:8000/?key=secret"},
		{Upstream: "http://user:secret@server:port/"},
		{Upstream: "ftp://user:secret@server/"},
		{Upstream: "http://server/mcp", Exempt: []string{"token"}},
		{Upstream: "http://server", Exempt: []string{"/"}},
		{Upstream: "http://server/mcp", Exempt: []string{"/mcp"}},
		{Upstream: "http://server/v1/mcp", Exempt: []string{"/v1/"}},
	} {
		_, err := New(nil, options, nil)
		if err == nil || !strings.HasPrefix(err.Error(), "--") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%v gave %v", options, err)
		}
	}
}

func TestExemptPathsCannotBeLeft(t *testing.T) {
	exempt := exemptPaths{"/token", "/oauth/"}
	for path, want := range map[string]bool{
		"/token": true, "/oauth/a/b": true,
		"/token/x": false, "/tokens": false, "/oauth/../mcp": false, "/oauth/%2e%2e/mcp": false, "/oauth/..;/mcp": false, "/oauth//mcp": false,
	} {
		if exempt.covers(path) != want {
			t.Errorf("%s: want %t", path, want)
		}
	}
}
