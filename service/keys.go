package service

import (
	"context"

	"github.com/mcpverdict/mcpverdict/service/internal/auth"
	"github.com/mcpverdict/mcpverdict/service/internal/config"
	"github.com/mcpverdict/mcpverdict/service/internal/telemetry"
)

// keySources runs one source for each key set, however many profiles name it.
type keySources map[auth.Location]*auth.Source

// replace returns the sources of these profiles, and stops the others. A source that stays
// keeps its keys, so a reload does not depend on the issuer.
func (earlier keySources) replace(ctx context.Context, observer *telemetry.Observer, profiles []config.Profile) keySources {
	next := keySources{}
	for _, profile := range profiles {
		if profile.Tokens == nil || next[profile.Tokens.Keys] != nil {
			continue
		}
		location := profile.Tokens.Keys
		source := earlier[location]
		switch {
		case source == nil:
			source = auth.StartSource(ctx, location, profile.Tokens.FileKeys, keyReporter(observer, profile.Name))
		case location.File != "":
			_ = source.Refresh() // The source reports its own failure.
		default:
			go source.Refresh() //nolint:errcheck // The source reports its own failure.
		}
		next[location] = source
	}
	for location, source := range earlier {
		if next[location] == nil {
			source.Stop()
		}
	}
	return next
}

func keyReporter(observer *telemetry.Observer, profile string) func(error) {
	return func(err error) {
		if err != nil {
			observer.Log.Error("cannot read the issuer's keys, so the last good ones stay in use", "profile", profile, "error", err)
		} else {
			observer.Log.Info("read the issuer's keys", "profile", profile)
		}
	}
}
