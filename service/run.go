package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/mcpverdict/mcpverdict/service/internal/child"
	"github.com/mcpverdict/mcpverdict/service/internal/config"
	"github.com/mcpverdict/mcpverdict/service/internal/door/stdio"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/service/internal/reload"
	"github.com/mcpverdict/mcpverdict/service/internal/telemetry"
)

// RunOptions say which stdio server to run, and what it is judged under.
type RunOptions struct {
	// Command begins with the program.
	Command  []string
	Profiles ProfileSource
	Profile  string
	// Claims is a JSON object, or empty.
	Claims string
	// Log takes every log line, and LogDecisions says which decisions are among them.
	Log          *slog.Logger
	LogDecisions LogDecisions
	// MaxHeld bounds the bytes of traffic that the engine holds. Zero takes the default.
	MaxHeld int
}

// Run puts the engine between this process's stdin and stdout and a server that it starts. It
// returns the server's exit status. An error means that the server was not started.
func Run(options RunOptions) (status int, err error) {
	claims := &structpb.Struct{}
	if err := claims.UnmarshalJSON([]byte(cmp.Or(options.Claims, "{}"))); err != nil {
		return 0, fmt.Errorf("--claims is not a JSON object: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	reloaded := make(chan struct{}, 1)
	judge, err := startEngineOfOneProfile(ctx, options, reloaded)
	if err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 8)
	for _, passed := range slices.Concat(child.EndingSignals, child.OtherSignals) {
		if !signal.Ignored(passed) { // The server inherits that, as under nohup.
			signal.Notify(signals, passed)
		}
	}
	defer signal.Stop(signals)
	server, err := child.Start(options.Command)
	if err != nil {
		return 0, err
	}
	defer server.Close()
	relayed := make(chan error, 1)
	go func() {
		relayed <- stdio.Relay(ctx, judge, stdio.Session{
			Client:     stdio.Peer{From: os.Stdin, To: os.Stdout},
			Server:     stdio.Peer{From: server.Output, To: server.Input},
			ServerGone: server.Gone,
			Reloaded:   reloaded,
			Profile:    options.Profile,
			Claims:     func() (*structpb.Struct, error) { return claims, nil },
		})
	}()
	return awaitServer(server, relayed, signals, options.Log), nil
}

// startEngineOfOneProfile returns an engine whose files are watched until ctx ends. It signals each good
// reload, except in shadow mode, which adds nothing to the traffic.
func startEngineOfOneProfile(ctx context.Context, options RunOptions, reloaded chan<- struct{}) (*engine.Engine, error) {
	observer := &telemetry.Observer{Log: options.Log, Decisions: options.LogDecisions, Metrics: telemetry.NewMetrics()}
	judge := engine.New(engine.Options{MaxHeld: options.MaxHeld, Observer: observer})
	configured := &profiles{engine: judge, observer: observer, catalogs: newLiveCatalogs(ctx, judge, observer)}
	var current *config.Profile
	files := &reload.FileSet{Load: func(read func(string) ([]byte, error)) (func(), error) {
		loaded, err := options.Profiles.Load(read)
		if err != nil {
			return nil, err
		}
		// The others are left out, so that their catalogs are not fetched.
		chosen, err := config.Choose(loaded, cmp.Or(options.Profile, engine.DefaultProfile))
		if err != nil {
			return nil, err
		}
		if current != nil && !chosen.CanReplace(&current.Profile) {
			return nil, errors.New("a change of mode, limits or settle needs a restart of the server")
		}
		return func() {
			chosen.Tokens = nil // Stdio carries no token, so no keys are fetched.
			current = &chosen
			configured.apply([]config.Profile{chosen})
		}, nil
	}}
	if err := files.Reload(); err != nil {
		return nil, err
	}
	go files.Watch(ctx, nil, func(err error) {
		reportReload(observer, "config", err)
		if err != nil || current.Shadow {
			return
		}
		select {
		case reloaded <- struct{}{}:
		default:
		}
	})
	return judge, nil
}

// awaitServer passes signals on until the server has ended and the client has its last answers.
func awaitServer(server *child.Process, relayed <-chan error, signals <-chan os.Signal, log *slog.Logger) (status int) {
	exited := server.Exited
	var askedToEnd, failed bool
	var abandon <-chan time.Time
	for exited != nil || relayed != nil {
		select {
		case received := <-signals:
			server.Signal(received)
			askedToEnd = askedToEnd || slices.Contains(child.EndingSignals, received)
		case <-exited:
			exited = nil
		case err := <-relayed:
			relayed = nil
			failed = err != nil && !errors.Is(err, engine.ErrCallerLeft)
			if failed {
				log.Error("cannot go on judging, so the server is stopped", "error", err)
			}
			if err != nil {
				server.Terminate()
			}
		case <-abandon:
			relayed = nil
		}
		// A client that has asked for the end may never read the rest.
		if askedToEnd && exited == nil && abandon == nil {
			abandon = time.After(child.Grace)
		}
	}
	if failed {
		return 1
	}
	return server.Status()
}
