package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/mcpverdict/mcpverdict/service/check"
	"github.com/mcpverdict/mcpverdict/service/config"
	"github.com/mcpverdict/mcpverdict/service/engine"
)

// profileFlags say what traffic is judged under.
type profileFlags struct {
	Config string `xor:"profiles" placeholder:"FILE" help:"A YAML file of profiles."`
	Tools  string `xor:"profiles" placeholder:"FILE" help:"A saved tools/list answer for the default profile, which says what each Mcp-Param-* mirrors."`
}

func (f profileFlags) source() config.Source { return config.Source{Config: f.Config, Tools: f.Tools} }

// engineFor returns an engine with one profile, whose live catalog is fetched once.
// Secrets are needed only for that fetch.
func (f profileFlags) engineFor(name string) (*engine.Engine, error) {
	source := f.source()
	source.SkipSecrets = true
	profile, err := loadProfile(source, name)
	if err == nil && profile.Endpoint != nil {
		profile, err = loadProfile(f.source(), name)
	}
	if err != nil {
		return nil, err
	}
	if profile.Endpoint != nil {
		if profile.Request.Tools, err = profile.Endpoint.Fetch(context.Background(), slog.Default()); err != nil {
			return nil, fmt.Errorf("fetching the tools of the profile %q: %w", name, err)
		}
	}
	return engine.New(engine.Options{}, profile.Profile), nil
}

func loadProfile(source config.Source, name string) (config.Profile, error) {
	profiles, err := source.Load(os.ReadFile)
	if err != nil {
		return config.Profile{}, err
	}
	var names []string
	for _, profile := range profiles {
		if names = append(names, profile.Name); profile.Name == name {
			return profile, nil
		}
	}
	return config.Profile{}, fmt.Errorf("there is no profile %q; --profile may be one of %q", name, names)
}

type configCommand struct {
	Check configCheckCommand `cmd:"" help:"Load a configuration file and the files that it names, and contact no server."`
}

type configCheckCommand struct {
	File        string `arg:"" help:"A YAML file of profiles."`
	SkipSecrets bool   `help:"Do not require the variables and files that headers take their secrets from."`
}

func (c *configCheckCommand) Run() error {
	profiles, err := config.Source{Config: c.File, SkipSecrets: c.SkipSecrets}.Load(os.ReadFile)
	if err != nil {
		fmt.Fprintln(os.Stderr, "mcpverdict: error:", check.Printable(err.Error()))
		return exitFailure
	}
	for _, profile := range profiles {
		mode, tools := "enforce", fmt.Sprint(profile.Request.Tools.Len())
		if profile.Shadow {
			mode = "shadow"
		}
		if profile.Endpoint != nil {
			tools = "live"
		}
		fmt.Printf("%s: ok (mode: %s, rules: %d, tools: %s)\n", profile.Name, mode, len(profile.Request.Policy), tools)
	}
	return nil
}
