package forwardauth

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/core/catalog"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/tests/harness"
)

const (
	path = "/v1/forward-auth"
	ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
)

func ask(t *testing.T, judge *engine.Engine, request harness.Request, status int, says string) {
	t.Helper()
	mux := http.NewServeMux()
	Register(mux, judge)
	server := httptest.NewServer(mux)
	defer server.Close()
	if answer := harness.Send(t, server.Listener.Addr().String(), request); answer.Status != status || !strings.Contains(answer.Body, says) {
		t.Errorf("%s %s %q: got %d %s, want %d and %q", request.Method, request.Path, request.Headers, answer.Status, answer.Body, status, says)
	}
}

func TestTheRequestIsReadFromForwardedHeadersOrItself(t *testing.T) {
	small := engine.NewProfile("small")
	small.Request.Limits.RequestBody = len(ping)
	judge := engine.New(engine.Options{}, engine.NewProfile("default"), small)
	ask(t, judge, harness.Request{Path: path, Body: ping}, 200, "")
	ask(t, judge, harness.Request{Method: "PUT", Path: path, Body: ping}, 405, "PUT")
	ask(t, judge, harness.Request{Method: "GET", Path: path, Body: ping, Headers: []string{"X-Forwarded-Method: POST"}}, 200, "")
	for _, line := range []string{"X-Forwarded-Method: POST", "X-Forwarded-Uri: /mcp", "X-Forwarded-Host: a"} {
		ask(t, judge, harness.Request{Path: path, Body: ping, Headers: []string{line, line}}, 400, "DUPLICATE_HEADER")
	}
	for _, chunked := range []bool{false, true} {
		ask(t, judge, harness.Request{Path: path + "/small", Body: ping, Chunked: chunked}, 200, "")
		ask(t, judge, harness.Request{Path: path + "/small", Body: ping + "   ", Chunked: chunked}, 413, "LIMIT_EXCEEDED")
	}
	ask(t, judge, harness.Request{Path: path + "/absent", Body: ping}, 503, "absent")
	ask(t, judge, harness.Request{Path: path + "/", Body: ping}, 404, "")
}

func TestAnOverloadIsRefusedUnlessTheProfileIsInShadowMode(t *testing.T) {
	const limit = 1 << 20
	shadow := engine.NewProfile("shadow")
	shadow.Shadow = true
	judge := engine.New(engine.Options{MaxHeld: limit}, engine.NewProfile("default"), shadow)
	ask(t, judge, harness.Request{Path: path, Body: ping + strings.Repeat(" ", limit/8)}, 200, "")
	costlyToScan, costlyToHold := strings.Repeat(":", limit/8), strings.Repeat(" ", 2*limit)
	for _, body := range []string{costlyToScan, costlyToHold} {
		ask(t, judge, harness.Request{Path: path, Body: body}, 503, "overloaded")
		ask(t, judge, harness.Request{Path: path + "/shadow", Body: body}, 200, "")
	}
	if held := judge.Usage().HeldBytes; held != 0 {
		t.Errorf("%d bytes are still held", held)
	}
}

type brokenCatalog struct{ engine.LiveCatalog }

func (brokenCatalog) Catalog() *catalog.Catalog { panic("broken") }

func TestAPanicIsARefusal(t *testing.T) {
	broken := engine.NewProfile("default")
	broken.Live = brokenCatalog{}
	ask(t, engine.New(engine.Options{}, broken), harness.Request{Path: path, Body: ping}, 503, "could not be judged")
}

func TestTheHeadersAloneCanRefuse(t *testing.T) {
	judge := engine.New(engine.Options{}, engine.NewProfile("default"))
	// None of these bodies ever comes.
	ask(t, judge, harness.Request{Path: path, Headers: []string{"Content-Length: 9", "Upgrade: websocket"}}, 400, "upgrade")
	ask(t, judge, harness.Request{Path: path, Headers: []string{"Content-Length: 9", "X-Forwarded-Method: CONNECT"}}, 405, "CONNECT")
	ask(t, judge, harness.Request{Path: path, Headers: []string{"Content-Length: 99999999"}}, 413, `"id":null`)
}

func TestAnOversizeBodyIsRefusedOnceItsIDHasCome(t *testing.T) {
	start := harness.Request{Path: path, Headers: []string{"Content-Length: 99999999\r\n\r\n" + `{"jsonrpc":"2.0","id":41,`}}
	ask(t, engine.New(engine.Options{}, engine.NewProfile("default")), start, 413, `"id":41`)
}
