package check

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/mcpverdict/mcpverdict/service/internal/config"
	"github.com/mcpverdict/mcpverdict/service/internal/core/message"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/service/internal/offline/explain"
)

// loadProfile returns one profile, whose live catalog is fetched once. Secrets are
// needed only for that fetch.
func loadProfile(source config.Source, name string) (engine.Profile, error) {
	withoutSecrets := source
	withoutSecrets.SkipSecrets = true
	profile, err := findProfile(withoutSecrets, name)
	if err != nil || profile.Endpoint == nil {
		return profile.Profile, err
	}
	profile, err = findProfile(source, name)
	if err != nil {
		return engine.Profile{}, err
	}
	profile.Request.Tools, err = profile.Endpoint.Fetch(context.Background(), slog.Default())
	if err != nil {
		return engine.Profile{}, fmt.Errorf("fetching the tools of the profile %q: %w", name, err)
	}
	return profile.Profile, nil
}

func findProfile(source config.Source, name string) (config.Profile, error) {
	profiles, err := source.Load(os.ReadFile)
	if err != nil {
		return config.Profile{}, err
	}
	return config.Choose(profiles, name)
}

// Config loads a configuration, and describes each profile in a line, with its warnings. It contacts no server.
func Config(source config.Source, out io.Writer) error {
	warnings := map[string][]string{}
	source.Warn = func(profile, warning string) { warnings[profile] = append(warnings[profile], warning) }
	profiles, err := source.Load(os.ReadFile)
	if err != nil {
		return err
	}
	for _, profile := range profiles {
		mode := "enforce"
		if profile.Shadow {
			mode = "shadow"
		}
		tools := fmt.Sprint(profile.Request.Tools.Len())
		if profile.Endpoint != nil {
			tools = "live"
		}
		issuer := ""
		if profile.Tokens != nil {
			issuer = ", auth: " + explain.Printable(profile.Tokens.Issuer)
		}
		fmt.Fprintf(out, "%s: ok (mode: %s, rules: %d, tools: %s%s)\n", profile.Name, mode, len(profile.Rules), tools, issuer)
		if profile.Request.Schemas != message.SchemasOff {
			warnings[profile.Name] = append(warnings[profile.Name], profile.Request.Tools.Unchecked()...)
		}
		for _, warning := range warnings[profile.Name] {
			fmt.Fprintf(out, "  warning: %s\n", explain.Printable(source.Config+": "+warning))
		}
	}
	return nil
}
