package proxy

import (
	"net/http"
	"testing"
)

func TestEachHopKeepsItsOwnHeaders(t *testing.T) {
	r := start(t, "http://%s", plain(), func(w http.ResponseWriter, request *http.Request) {
		if agent, isSent := request.Header["User-Agent"]; isSent {
			t.Errorf("the server got the User-Agent %q, which no client sent", agent)
		}
		w.Header().Set("Link", "</early>")
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Del("Link")
		w.Header().Set("Connection", "x-one, X-Two")
		for _, name := range []string{"X-One", "X-Two", "Keep-Alive", "Proxy-Authenticate", "Upgrade", "X-Kept"} {
			w.Header().Set(name, "1")
		}
		answer(w, request)
	})
	got := r.send(t, "POST /mcp", ping)
	if got.status != http.StatusOK || got.body != pong || got.header.Get("X-Kept") != "1" {
		t.Fatalf("got %+v", got)
	}
	for _, name := range []string{"Link", "Connection", "X-One", "X-Two", "Keep-Alive", "Proxy-Authenticate", "Upgrade"} {
		if value := got.header.Get(name); value != "" {
			t.Errorf("the client got %s: %s", name, value)
		}
	}
}
