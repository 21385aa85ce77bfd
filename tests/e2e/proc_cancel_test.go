package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/tests/harness"
)

func TestNothingIsLeftAfterClientsCancel(t *testing.T) {
	t.Parallel()
	const (
		// More than the service's standing workers, or a leak would add no goroutine.
		clients = 80
		// spare allows for the goroutines of a scrape.
		spare = 4
		held  = "mcpverdict_held_bytes"
	)
	large := result(strings.Repeat("x", 100_000))
	unfinished := func(mediaType, coding, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", coding)
			answer(mediaType, body)(w, r)
			<-r.Context().Done()
		}
	}
	const gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03"
	server := byPath{
		"/mcp":              answer(jsonType, result("only")),
		"/before-headers":   func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"/idle":             leftOpen(),
		"/in-an-event":      leftOpen("data: " + large),
		"/in-a-body":        unfinished(jsonType, "identity", large[:len(large)-1]),
		"/in-gzip":          unfinished(eventsType, "gzip", gzipHeader),
		"/holding-a-result": leftOpen(event(large) + "data: {"),
	}
	for _, mode := range []string{duplex, streamed} {
		g := startGateway(t, extProc, server, bodyModes(duplex, mode))
		g.passes(t, callAt("/mcp"))
		open := func() float64 {
			return g.service.Metric("grpc_server_started_total") - g.service.Metric("grpc_server_handled_total")
		}
		idle := g.service.Metric("go_goroutines")
		for path, holds := range map[string]bool{
			"/in-the-upload": true, "/before-headers": false, "/idle": false, "/in-an-event": true,
			"/in-a-body": true, "/in-gzip": false, "/holding-a-result": true,
		} {
			t.Run(mode+path, func(t *testing.T) {
				wire := callAt(path).Wire(g.Address)
				if server[path] == nil {
					wire = wire[:len(wire)-1]
				}
				// Each connection is closed as this subtest ends.
				t.Run("open", func(t *testing.T) {
					for range clients {
						if _, err := io.WriteString(harness.Dial(t, g.Address), wire); err != nil {
							t.Fatal(err)
						}
					}
					harness.Eventually(t, "the exchanges to be under way", func() bool {
						return open() == clients && (!holds || g.service.Metric(held) > 0)
					})
				})
				harness.Eventually(t, "goroutines and held bytes to fall back", func() bool {
					return open() == 0 && g.service.Metric("go_goroutines") <= idle+spare && g.service.Metric(held) == 0
				})
			})
		}
	}
}
