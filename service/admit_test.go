package service

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"testing"
	"time"
)

func TestAStalledMessageGivesBackItsLoan(t *testing.T) {
	defer func(usual time.Duration) { readTimeout = usual }(readTimeout)
	readTimeout = 10 * time.Millisecond
	server, err := Open(Options{Listen: "127.0.0.1:0", HTTPListen: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler), DrainTimeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- server.Serve(ctx) }()

	never, unblock := io.Pipe()
	announcesAMebibyte := bytes.NewReader([]byte{0, 0, 0x10, 0, 0})
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost,
		"http://"+server.grpcListener.Addr().String()+"/mcpverdict.v1.ValidationService/Validate", io.MultiReader(announcesAMebibyte, never))
	request.Header.Set("Content-Type", "application/grpc")
	transport := &http.Transport{Protocols: new(http.Protocols), ResponseHeaderTimeout: time.Minute}
	transport.Protocols.SetUnencryptedHTTP2(true)
	response, err := transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	unblock.Close()
	response.Body.Close()
	stop()
	if err := <-served; err != nil || response.Header.Get("Grpc-Status") != "4" || server.engine.Budget().Held() != 0 {
		t.Errorf("got %v and %v, with %d bytes held", response.Header, err, server.engine.Budget().Held())
	}
}
