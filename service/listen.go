package service

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
)

// listen takes host:port, or a Unix socket as unix:PATH or a path with a slash.
func listen(ctx context.Context, address string) (net.Listener, error) {
	var config net.ListenConfig
	path, isSocket := strings.CutPrefix(address, "unix:")
	if !isSocket && !strings.Contains(address, "/") {
		return config.Listen(ctx, "tcp", address)
	}
	path = strings.TrimPrefix(path, "//")
	removeStaleSocket(ctx, path)
	return config.Listen(ctx, "unix", path)
}

// removeStaleSocket clears what a killed process left behind. It spares a socket
// that still answers and any other kind of file; listening then fails on those.
func removeStaleSocket(ctx context.Context, path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	var dialer net.Dialer
	connection, err := dialer.DialContext(ctx, "unix", path)
	if err == nil {
		_ = connection.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(path)
	}
}
