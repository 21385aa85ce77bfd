package forwardauth

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/test/bufconn"

	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

// inMemory serves the door, and returns a function that begins a POST of a declared size.
func inMemory(t *testing.T, judge *engine.Engine) func(size int) net.Conn {
	mux := http.NewServeMux()
	Register(mux, judge)
	listener, server := bufconn.Listen(1<<20), &http.Server{Handler: mux}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		_ = server.Close()
		time.Sleep(time.Second) // net/http lingers before it closes a connection
	})
	return func(size int) net.Conn {
		connection, err := listener.DialContext(context.Background())
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(connection, "POST %s HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n", path, size)
		return connection
	}
}

func wantReply(t *testing.T, connection net.Conn, status int, says string) {
	t.Helper()
	reply, err := http.ReadResponse(bufio.NewReader(connection), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	if body, _ := io.ReadAll(reply.Body); reply.StatusCode != status || !strings.Contains(string(body), says) {
		t.Errorf("got %d %s, want %d and %q", reply.StatusCode, body, status, says)
	}
}

func TestAStalledBodyIsRefusedAndASlowOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		post := inMemory(t, engine.New(engine.Options{}, engine.NewProfile("default")))
		wantReply(t, post(len(ping)), 413, "forwardBody")
		slow := post(len(ping))
		for i := range len(ping) {
			time.Sleep(5 * time.Second)
			fmt.Fprint(slow, ping[i:i+1])
		}
		wantReply(t, slow, 200, "")
	})
}

func TestAStalledBodyGivesWayWithAClearError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		post := inMemory(t, engine.New(engine.Options{MaxHeld: 1 << 20}, engine.NewProfile("default")))
		body := ping + strings.Repeat(" ", 500<<10)
		stalled := post(len(body) + 1)
		fmt.Fprint(stalled, body)
		synctest.Wait()
		honest := post(len(body))
		fmt.Fprint(honest, body)
		wantReply(t, honest, 200, "")
		wantReply(t, stalled, 503, "short of memory")
	})
}
