// Package service runs mcpverdict: its listeners, its interceptors, its start and its end.
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/health"

	"github.com/mcpverdict/mcpverdict/service/engine"
)

// Options say what to serve and where.
type Options struct {
	// Listen and HTTPListen are each host:port, or unix:PATH.
	Listen, HTTPListen string
	Engine             *engine.Engine
	Log                *slog.Logger
}

// drainTimeout is how long calls under way may take to finish.
const drainTimeout = 10 * time.Second

// Run serves until ctx ends or a listener fails.
func Run(ctx context.Context, options Options) error {
	grpcListener, err := listen(ctx, options.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer grpcListener.Close()
	httpListener, err := listen(ctx, options.HTTPListen)
	if err != nil {
		return fmt.Errorf("--http-listen: %w", err)
	}
	defer httpListener.Close()

	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(prometheus.NewGaugeFunc(
		prometheus.GaugeOpts{Name: "mcpverdict_held_bytes", Help: "Bytes of traffic that are held in memory."},
		func() float64 { return float64(options.Engine.Budget().Held()) }))
	healthServer := health.NewServer()
	grpcServer := newGRPCServer(options, registry, healthServer)
	httpServer := newHTTPServer(options, registry, healthServer)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return grpcServer.Serve(grpcListener) })
	group.Go(func() error {
		if err := httpServer.Serve(httpListener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	options.Log.Info("serving", "grpc", grpcListener.Addr().String(), "http", httpListener.Addr().String())

	<-ctx.Done()
	healthServer.Shutdown()
	defer time.AfterFunc(drainTimeout, grpcServer.Stop).Stop()
	grpcServer.GracefulStop()
	return errors.Join(httpServer.Close(), group.Wait())
}
