package proxy

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

// BenchmarkSmallCall compares the door with a bare ReverseProxy. Both figures include the
// client and the server.
func BenchmarkSmallCall(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(answer))
	defer server.Close()
	door, err := New(engine.New(engine.Options{}, plain()), Options{Upstream: server.URL}, log.Default())
	if err != nil {
		b.Fatal(err)
	}
	door.OnLoopback = true
	bare := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Listener.Addr().String()})
	b.Run("bare", func(b *testing.B) { callThrough(b, bare) })
	b.Run("door", func(b *testing.B) { callThrough(b, door) })
}

func callThrough(b *testing.B, handler http.Handler) {
	front := httptest.NewServer(handler)
	defer front.Close()
	b.ReportAllocs()
	for b.Loop() {
		response, err := front.Client().Post(front.URL+"/mcp", "application/json", strings.NewReader(ping))
		if err != nil {
			b.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if string(body) != pong {
			b.Fatalf("got %s", body)
		}
	}
}
