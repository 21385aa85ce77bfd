package harness

import (
	"net"
	"testing"
)

// RefusingAddress returns a loopback address that refuses connections. It is one end
// of a connection that lasts until the test ends, so no other program can take the port.
func RefusingAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return Dial(t, listener.Addr().String()).LocalAddr().String()
}
