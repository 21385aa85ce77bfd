package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/mcpverdict/mcpverdict/service"
	"github.com/mcpverdict/mcpverdict/service/catalog"
	"github.com/mcpverdict/mcpverdict/service/engine"
	"github.com/mcpverdict/mcpverdict/service/limits"
	"github.com/mcpverdict/mcpverdict/service/request"
)

// profileFlags say what traffic is judged under.
type profileFlags struct {
	Tools string `placeholder:"FILE" help:"A saved tools/list answer, which says what each Mcp-Param-* mirrors."`
}

func (f profileFlags) engine() (*engine.Engine, error) {
	rules := &request.Rules{Limits: limits.Default()}
	if f.Tools != "" {
		var err error
		if rules.Tools, err = catalog.Load(f.Tools); err != nil {
			return nil, err
		}
	}
	return engine.New(rules), nil
}

type serveCommand struct {
	Listen     string `default:"127.0.0.1:50051" help:"The gRPC address: host:port or unix:PATH."`
	HTTPListen string `default:"127.0.0.1:50052" help:"The address for health checks and metrics."`
	profileFlags
}

func (c *serveCommand) Run() error {
	judge, err := c.engine()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	if err := service.Run(ctx, service.Options{Listen: c.Listen, HTTPListen: c.HTTPListen, Engine: judge, Log: log}); err != nil {
		log.Error("cannot serve", "error", err)
		return exitFailure
	}
	return nil
}
