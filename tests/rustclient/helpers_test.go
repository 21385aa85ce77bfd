//go:build rust

// Package rustclient_test runs the Rust client against the real binary. `make test-rust` runs it.
package rustclient_test

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"testing"

	mcpverdict "github.com/mcpverdict/mcpverdict/clients/go"
	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
	"github.com/mcpverdict/mcpverdict/tests/cases"
	"github.com/mcpverdict/mcpverdict/tests/harness"
)

const (
	callBody = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"purge"}}`
	result   = `{"jsonrpc":"2.0","id":7,"result":{"content":[]}}`
	progress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":1}}`
)

var (
	targetDirectory = harness.Path(".tools", "rust-target")
	unavailable     = cases.Expect{Mismatch: "UNAVAILABLE", Status: 503, Code: -32603, ID: "null"}
)

// shell runs a script in a directory, with cargo's output in the shared place.
func shell(directory, script string, variables ...string) error {
	command := exec.Command("sh", "-ec", script)
	command.Dir = directory
	command.Env = append(append(command.Environ(), "CARGO_TARGET_DIR="+targetDirectory), variables...)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w (cargo comes from https://rustup.rs)\n%s", script, err, output)
	}
	return nil
}

var buildFixture = sync.OnceValue(func() error {
	return shell(harness.Path("clients", "rust"), "cargo build --locked --example fixture")
})

// startFixture runs clients/rust/tests/fixture with settings such as "PROFILE=a", and returns its address.
func startFixture(t *testing.T, settings ...string) (address string) {
	t.Helper()
	if err := buildFixture(); err != nil {
		t.Fatal(err)
	}
	command := exec.Command(targetDirectory + "/debug/examples/fixture")
	for _, setting := range settings {
		command.Env = append(command.Env, "FIXTURE_"+setting)
	}
	process := harness.Start(t, command)
	process.Await("an address", func() bool {
		line, _, isWhole := strings.Cut(process.Logs(), "\n")
		var found bool
		address, found = strings.CutPrefix(line, "listening on ")
		return isWhole && found
	})
	return address
}

// startProxy puts the layer, on hyper, before a handler.
func startProxy(t *testing.T, service string, handler http.HandlerFunc, settings ...string) (string, *harness.Upstream) {
	t.Helper()
	upstream := harness.StartUpstream(t, handler)
	return startFixture(t, append(settings, "SERVICE="+service, "UPSTREAM="+upstream.Address)...), upstream
}

func call(headers ...string) harness.Request {
	return harness.Request{Headers: append(headers, "Content-Type: application/json"), Body: callBody}
}

func answer(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, result)
}

func event(data string) string { return "data: " + data + "\n\n" }

func sendEvents(w http.ResponseWriter, events string) error {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, events) // Flush reports a failure.
	return http.NewResponseController(w).Flush()
}

func replyOf(got harness.Response) *pb.HttpReply {
	return &pb.HttpReply{Status: uint32(got.Status), Headers: mcpverdict.Lines(got.Header), Body: []byte(got.Body)}
}

func wantNext(t *testing.T, body io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(body, got); err != nil || string(got) != want {
		t.Fatalf("read %q (%v), want %q", got, err, want)
	}
}

func wantOneError(t *testing.T, body, reason string) {
	t.Helper()
	answers, err := cases.Answers(cases.Events([]byte(body)))
	if err != nil || len(answers) != 1 || answers[0].Error == nil || answers[0].Error.Data.Reason != reason {
		t.Errorf("got %q (%v), want one error for %s", body, err, reason)
	}
}
