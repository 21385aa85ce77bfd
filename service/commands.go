package service

import (
	"context"
	"io"

	"github.com/mcpverdict/mcpverdict/service/internal/config"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/service/internal/offline/check"
	"github.com/mcpverdict/mcpverdict/service/internal/offline/explain"
	"github.com/mcpverdict/mcpverdict/service/internal/offline/policytest"
	"github.com/mcpverdict/mcpverdict/service/internal/offline/tools"
	"github.com/mcpverdict/mcpverdict/service/internal/telemetry"
)

// This file has what the command line needs of the internal packages, which it cannot import.

// The defaults of Options.
const (
	DefaultMaxHeld    = engine.DefaultMaxHeld
	DefaultMaxStreams = engine.DefaultMaxStreams
)

type (
	// ProfileSource says where the profiles are.
	ProfileSource = config.Source
	// LogDecisions says which decisions are logged.
	LogDecisions = telemetry.Decisions
	// Log is a log that never makes its caller wait.
	Log = telemetry.Log
	// CheckOptions say how saved traffic is judged and reported.
	CheckOptions = check.Options
	// Checker judges saved traffic.
	Checker = check.Checker
	// TestRunner runs files of policy tests.
	TestRunner = policytest.Runner
	// ToolServer says which MCP server lists the tools.
	ToolServer = tools.Server
)

// NewLog returns a log that writes JSON lines to out.
func NewLog(out io.Writer) *Log { return telemetry.NewLog(out) }

// NewChecker loads the profile that saved traffic is to be judged under.
func NewChecker(options CheckOptions) (*Checker, error) { return check.New(options) }

// NewTestRunner returns a runner that reports to out.
func NewTestRunner(out io.Writer) *TestRunner { return policytest.New(out) }

// CheckConfig loads a configuration, and describes each profile in a line.
func CheckConfig(source ProfileSource, out io.Writer) error { return check.Config(source, out) }

// Printable returns text in a form that a terminal only shows.
func Printable(text string) string { return explain.Printable(text) }

// SaveTools writes a server's tools and instructions as a catalog's file.
func SaveTools(ctx context.Context, server ToolServer, out, warnings io.Writer) error {
	return tools.Save(ctx, server, out, warnings)
}

// DiffTools writes how a server differs from a catalog's file.
func DiffTools(ctx context.Context, path string, server ToolServer, out, warnings io.Writer) (changed bool, err error) {
	return tools.Diff(ctx, path, server, out, warnings)
}
