package check

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/mcpverdict/mcpverdict/service/internal/config"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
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
