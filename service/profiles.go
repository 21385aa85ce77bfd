package service

import (
	"context"
	"reflect"

	"github.com/mcpverdict/mcpverdict/service/internal/config"
	"github.com/mcpverdict/mcpverdict/service/internal/core/catalog"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/service/internal/telemetry"
	"github.com/mcpverdict/mcpverdict/service/internal/toolsource"
)

// profiles gives the engine what the configuration says, and runs the live catalogs.
type profiles struct {
	ctx      context.Context
	source   config.Source
	engine   *engine.Engine
	observer *telemetry.Observer
	sources  map[string]*toolsource.Source
}

func (p *profiles) load(read func(string) ([]byte, error)) error {
	loaded, err := p.source.Load(read)
	if err != nil {
		return err
	}
	next := make([]engine.Profile, len(loaded))
	sources := map[string]*toolsource.Source{}
	for i, profile := range loaded {
		if body, budget := profile.Request.Limits.RequestBody, p.engine.Usage().MaxHeldBytes; 3*body > budget {
			p.observer.Log.Warn("the largest bodies will get UNAVAILABLE; make --max-held-bytes three times request_body or more",
				"profile", profile.Name, "request_body", body, "max_held_bytes", budget)
		}
		next[i] = profile.Profile
		if profile.Endpoint != nil {
			sources[profile.Name] = p.sourceFor(profile)
			next[i].Live = sources[profile.Name]
		}
	}
	p.engine.SetProfiles(next)
	for name, earlier := range p.sources {
		if sources[name] == nil {
			earlier.Stop()
			p.observer.Metrics.ForgetCatalog(name)
		}
	}
	p.sources = sources
	return nil
}

// sourceFor keeps the catalog of a server that stays the same, or each reload would
// turn tool calls away until the next fetch.
func (p *profiles) sourceFor(profile config.Profile) *toolsource.Source {
	var initial *catalog.Catalog
	switch earlier := p.sources[profile.Name]; {
	case earlier == nil:
	case reflect.DeepEqual(earlier.Endpoint, profile.Endpoint):
		earlier.RequestRefresh()
		return earlier
	case earlier.Endpoint.URL == profile.Endpoint.URL:
		earlier.Stop()
		initial = earlier.Catalog()
	default:
		earlier.Stop()
		p.observer.Metrics.ForgetCatalog(profile.Name)
	}
	return toolsource.Start(p.ctx, profile.Endpoint, initial, p.observer.Log.With("profile", profile.Name), func(tools *catalog.Catalog, err error) {
		p.observer.Metrics.Refreshed(profile.Name, tools, err)
	})
}
