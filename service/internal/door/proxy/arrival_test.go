package proxy

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

func TestBeyondLoopbackAnyHostPassesButNoForeignOrigin(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(answer))
	defer server.Close()
	for _, shadow := range []bool{false, true} {
		profile := plain()
		profile.Shadow = shadow
		door, err := New(engine.New(engine.Options{}, profile), Options{Upstream: server.URL, Exempt: []string{"/consent"}}, log.New(io.Discard, "", 0))
		if err != nil {
			t.Fatal(err)
		}
		for _, test := range []struct {
			path, origin string
			status       int
		}{
			{"/mcp", "", 200},
			{"/mcp", "http://localhost:6274", 200},
			{"/mcp", "http://mcp.example", 403},
			{"/mcp", "https://mcp.example", 403},
			{"/mcp", "null", 403},
			{"/consent", "http://mcp.example", 403},
			{"/consent", "https://other.example", 403},
			{"/consent", "https://mcp.example", 200},
		} {
			r := httptest.NewRequest(http.MethodPost, "http://mcp.example"+test.path, strings.NewReader(ping))
			r.Header.Set("Content-Type", "application/json")
			r.Header.Set("Accept", "application/json, text/event-stream")
			if test.origin != "" {
				r.Header.Set("Origin", test.origin)
			}
			w := httptest.NewRecorder()
			door.ServeHTTP(w, r)
			if w.Code != test.status {
				t.Errorf("shadow %t, %+v: got %d %s", shadow, test, w.Code, w.Body)
			}
		}
	}
}
