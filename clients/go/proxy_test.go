package mcpverdict

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// net/http reads the variables once, so no other test of this package may dial.
func TestProxyVariablesAreIgnored(t *testing.T) {
	proxy := httptest.NewServer(http.NotFoundHandler())
	defer proxy.Close()
	t.Setenv("HTTPS_PROXY", proxy.URL)
	t.Setenv("NO_PROXY", "none.invalid")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	defer server.Stop()
	go func() { _ = server.Serve(listener) }()

	// Only the lower-case spelling is spared the proxy.
	client, err := New(strings.Replace(listener.Addr().String(), "127.0.0.1", "LOCALHOST", 1), Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, refusal := client.Validate(t.Context(), Request{}); status.Code(refusal.Cause) != codes.Unimplemented {
		t.Errorf("got %v, want the empty server's own answer", refusal.Cause)
	}
}
