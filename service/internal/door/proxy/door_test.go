package proxy

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

const (
	ping = `{"jsonrpc":"2.0","id":7,"method":"ping"}`
	pong = `{"jsonrpc":"2.0","id":7,"result":{}}`
)

func answer(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, pong)
}

type rig struct {
	server, front *httptest.Server
	engine        *engine.Engine
}

// start puts a proxy in front of the handler. The upstream's URL is a format for its address.
func start(t *testing.T, upstream string, profile engine.Profile, handler http.HandlerFunc) rig {
	t.Helper()
	r := rig{server: httptest.NewServer(handler), engine: engine.New(engine.Options{}, profile)}
	t.Cleanup(r.server.Close)
	options := Options{Upstream: fmt.Sprintf(upstream, r.server.Listener.Addr()), Exempt: []string{"/token"}}
	door, err := New(r.engine, options, log.New(io.Discard, "", 0))
	if err != nil {
		t.Fatal(err)
	}
	door.OnLoopback = true
	r.front = httptest.NewServer(door)
	t.Cleanup(r.front.Close)
	return r
}

func plain() engine.Profile { return engine.NewProfile(engine.DefaultProfile) }

// open sends a request as it is written. Its lines are added to those that a client must send.
func (r rig) open(t *testing.T, target, body string, lines ...string) (*http.Response, net.Conn) {
	t.Helper()
	connection, err := net.Dial("tcp", r.front.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = connection.Close() })
	_ = connection.SetDeadline(time.Now().Add(time.Minute))
	lines = append(lines, "Content-Type: application/json", "Accept: application/json, text/event-stream", fmt.Sprint("Content-Length: ", len(body)))
	if !strings.HasPrefix(lines[0], "Host:") {
		lines = append(lines, "Host: localhost")
	}
	_, _ = fmt.Fprintf(connection, "%s HTTP/1.1\r\n%s\r\n\r\n%s", target, strings.Join(lines, "\r\n"), body)
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	if err != nil {
		t.Fatal(err)
	}
	return response, connection
}

type result struct {
	status int
	header http.Header
	body   string
}

func (r rig) send(t *testing.T, target, body string, lines ...string) result {
	t.Helper()
	response, _ := r.open(t, target, body, lines...)
	defer response.Body.Close()
	received, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return result{response.StatusCode, response.Header, string(received)}
}

func (r rig) waitUntilIdle(t *testing.T) {
	t.Helper()
	eventually(t, func() bool { return r.engine.Usage().Streams+r.engine.Usage().HeldBytes == 0 })
}

func TestTheServerGetsWhatWasJudged(t *testing.T) {
	seen := make(chan *http.Request, 1)
	r := start(t, "http://user:pw@%s/v1/mcp?key=k", plain(), func(w http.ResponseWriter, in *http.Request) {
		seen <- in.Clone(in.Context())
		w.Header().Set("Link", "</early>")
		w.WriteHeader(http.StatusEarlyHints)
		answer(w, in)
	})
	got := r.send(t, "POST /mcp?a=1;b", ping, "Connection: mcp-session-id, content-type, upgrade", "Upgrade: h2c", "Mcp-Session-Id: s",
		"X-Forwarded-For: 192.0.2.1", "X_Forwarded_Host: other", "Accept-Encoding: gzip", "X-Twice: 1", "X-Twice: 2")
	if got.status != http.StatusOK || got.body != pong {
		t.Fatalf("got %v", got)
	}
	in := <-seen
	if in.RequestURI != "/v1/mcp?key=k&a=1;b" || in.Host != r.server.Listener.Addr().String() {
		t.Errorf("the server got %s at %s", in.RequestURI, in.Host)
	}
	for name, want := range map[string]string{
		"Mcp-Session-Id": "s", "Content-Type": "application/json", "Mcp-Method": "ping", "Accept-Encoding": "identity", "X-Twice": "1|2",
		"X-Forwarded-For": "127.0.0.1", "X_Forwarded_Host": "", "Upgrade": "", "Connection": "", "User-Agent": "", "Authorization": "Basic dXNlcjpwdw==",
	} {
		if value := strings.Join(in.Header.Values(name), "|"); value != want {
			t.Errorf("%s is %q; want %q", name, value, want)
		}
	}
	r.waitUntilIdle(t)
}

func TestRefusalsNeverReachTheServer(t *testing.T) {
	profile := plain()
	profile.Request.Limits.RequestBody = 1000
	r := start(t, "http://%s/mcp", profile, func(http.ResponseWriter, *http.Request) { t.Error("the server was called") })
	for _, test := range []struct {
		target, body string
		lines        []string
		status       int
	}{
		{"POST /mcp", ping, []string{"Mcp-Method: ping", "Mcp-Method: ping"}, 400},
		{"GET /mcp", "", []string{"Connection: upgrade", "Upgrade: websocket"}, 400},
		{"POST /mcp/%2e%2e/other", ping, nil, 400},
		{"POST /mcp/%252e%252e/other", ping, nil, 400},
		{"POST /mcp", ping + strings.Repeat(" ", 1<<20), nil, 413},
		{"POST /mcp", ping, []string{"Host: localhost.example"}, 403},
		{"POST /token", ping, []string{"Host: app.example"}, 403},
		{"POST /mcp", ping, []string{"Origin: http://app.example"}, 403},
		{"POST /mcp", ping, []string{"Origin: null"}, 403},
	} {
		if got := r.send(t, test.target, test.body, test.lines...); got.status != test.status {
			t.Errorf("%s %q: got %v", test.target, test.lines, got)
		}
	}
	r.waitUntilIdle(t)
}

func TestShadowModeForwardsWholeBodiesButNoForeignHost(t *testing.T) {
	profile := plain()
	profile.Shadow, profile.Request.Limits.RequestBody = true, 1000
	var size atomic.Int64
	r := start(t, "http://%s", profile, func(w http.ResponseWriter, in *http.Request) {
		count, _ := io.Copy(io.Discard, in.Body)
		size.Store(count)
		answer(w, in)
	})
	if got := r.send(t, "POST /mcp", strings.Repeat("x", 100_000)); got.body != pong || size.Load() != 100_000 {
		t.Errorf("got %v after %d bytes", got, size.Load())
	}
	if got := r.send(t, "POST /mcp", ping, "Host: app.example"); got.status != http.StatusForbidden {
		t.Errorf("got %v", got)
	}
}

func TestAListedOriginGetsCORS(t *testing.T) {
	const origin = "https://app.example"
	profile := plain()
	profile.Request.Origins = []string{origin}
	r := start(t, "http://%s", profile, answer)
	preflight := r.send(t, "OPTIONS /mcp", "", "Origin: "+origin, "Access-Control-Request-Method: POST", "Access-Control-Request-Headers: mcp-param-x")
	if preflight.status != http.StatusNoContent || preflight.header.Get("Access-Control-Allow-Headers") != "mcp-param-x" {
		t.Errorf("got %v", preflight)
	}
	for body, status := range map[string]int{ping: 200, "{": 400} {
		got := r.send(t, "POST /mcp", body, "Host: app.example", "Origin: "+origin)
		if got.status != status || got.header.Get("Access-Control-Allow-Origin") != origin {
			t.Errorf("got %v", got)
		}
	}
}

func TestAnExemptPathIsNotJudged(t *testing.T) {
	r := start(t, "http://%s/mcp", plain(), func(w http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		_, _ = fmt.Fprint(w, in.URL.Path, string(body), in.Header.Get("Upgrade"))
	})
	if got := r.send(t, "POST /token", "a=1", "Connection: upgrade", "Upgrade: h2c"); got.body != "/tokena=1" {
		t.Errorf("got %v", got)
	}
}

func TestAnExemptRequestIsInTheBudget(t *testing.T) {
	const padding = 100_000
	arrived, release := make(chan struct{}), make(chan struct{})
	r := start(t, "http://%s/mcp", plain(), func(http.ResponseWriter, *http.Request) {
		close(arrived)
		<-release
	})
	go func() {
		defer close(release)
		<-arrived
		if usage := r.engine.Usage(); usage.Streams != 1 || usage.HeldBytes < padding {
			t.Errorf("the usage is %+v", usage)
		}
	}()
	r.send(t, "POST /token", "a=1", "X-Padding: "+strings.Repeat("x", padding))
	r.waitUntilIdle(t)
}

func TestAChallengeLeadsBackIfItNamesTheServer(t *testing.T) {
	const path = "/.well-known/oauth-protected-resource/mcp"
	r := start(t, "http://%s/mcp", plain(), func(w http.ResponseWriter, in *http.Request) {
		w.Header().Set("WWW-Authenticate", strings.ReplaceAll(in.Header.Get("X-Challenge"), "SERVER", in.Host))
		w.WriteHeader(http.StatusUnauthorized)
	})
	for location, want := range map[string]string{
		"http://SERVER" + path:         "http://localhost" + path,
		"https://SERVER" + path:        "https://SERVER" + path,
		"http://SERVER/metadata":       "http://SERVER/metadata",
		"http://public.example" + path: "http://public.example" + path,
	} {
		const challenge = `Bearer error="invalid_token", resource_metadata="%s", scope="a"`
		got := r.send(t, "POST /mcp", ping, "X-Challenge: "+fmt.Sprintf(challenge, location)).header.Get("WWW-Authenticate")
		if got != fmt.Sprintf(challenge, strings.ReplaceAll(want, "SERVER", r.server.Listener.Addr().String())) {
			t.Errorf("%s became %s", location, got)
		}
	}
}

func TestARedirectLeadsBackWithoutTheSecret(t *testing.T) {
	r := start(t, "http://%s/v1/mcp?key=secret", plain(), func(w http.ResponseWriter, in *http.Request) {
		if in.URL.Path == "/v1/mcp/" {
			answer(w, in)
			return
		}
		http.Redirect(w, in, "http://"+in.Host+"/v1/mcp/?"+in.URL.RawQuery, http.StatusTemporaryRedirect)
	})
	location := r.send(t, "POST /?a=1", ping).header.Get("Location")
	if location != "/v1/mcp/?a=1" {
		t.Fatalf("led to %q", location)
	}
	if got := r.send(t, "POST "+location, ping); got.body != pong {
		t.Errorf("got %v", got)
	}
}

func TestAFailedServerGivesAnErrorWithTheID(t *testing.T) {
	const failure = `{"jsonrpc":"2.0","id":7,"error":{"code":-32603`
	r := start(t, "http://%s", plain(), func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", "1000")
		_, _ = io.WriteString(w, pong[:20])
	})
	if got := r.send(t, "POST /mcp", ping); !strings.HasPrefix(got.body, failure) {
		t.Errorf("a cut response gave %v", got)
	}
	r.server.Close()
	for body, want := range map[string]result{
		ping:             {status: 200, body: failure},
		"[" + ping + "]": {status: 200, body: "[" + failure},
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`: {status: 502, body: `{"jsonrpc":"2.0","id":null`},
	} {
		got := r.send(t, "POST /mcp", body)
		if got.status != want.status || !strings.HasPrefix(got.body, want.body) || strings.Contains(got.body, "127.0.0.1") {
			t.Errorf("%s gave %v", body, got)
		}
	}
	r.waitUntilIdle(t)
}

func TestEventsArriveAtOnceAndLeavingCancels(t *testing.T) {
	cancelled := make(chan struct{})
	r := start(t, "http://%s", plain(), func(w http.ResponseWriter, in *http.Request) {
		_, _ = io.Copy(io.Discard, in.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: "+pong+"\n\n")
		w.(http.Flusher).Flush()
		<-in.Context().Done()
		close(cancelled)
	})
	response, connection := r.open(t, "POST /mcp", ping)
	defer response.Body.Close()
	if line, err := bufio.NewReader(response.Body).ReadString('\n'); !strings.Contains(line, pong) {
		t.Fatalf("got %q, %v", line, err)
	}
	_ = connection.Close()
	<-cancelled
	r.waitUntilIdle(t)
}

func TestConnectionStripsOnlyWhatNoVerdictRestsOn(t *testing.T) {
	seen := make(chan http.Header, 1)
	r := start(t, "http://%s", plain(), func(w http.ResponseWriter, in *http.Request) {
		seen <- in.Header.Clone()
		answer(w, in)
	})
	if got := r.send(t, "POST /mcp", ping, "Connection: x-hop, authorization, x-forwarded-for", "X-Hop: 1", "Authorization: Bearer t"); got.body != pong {
		t.Fatalf("got %v", got)
	}
	if lines := <-seen; lines.Get("X-Hop") != "" || lines.Get("Authorization") != "Bearer t" || lines.Get("X-Forwarded-For") == "" {
		t.Errorf("the server got %v", lines)
	}
}
