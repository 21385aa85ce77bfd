package engine

import (
	"slices"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// This file has the signs in traffic that a live catalog is stale.

// refreshStaleCatalog asks for a new catalog after a lack or a finding that an old one can cause.
func (x *Exchange) refreshStaleCatalog(lackedTool bool, mismatch *finding.Finding, notes, shadowed []*finding.Finding) {
	live := x.profile.Live
	if live != nil && (lackedTool || mayBeFromStaleCatalog(mismatch) || slices.ContainsFunc(slices.Concat(notes, shadowed), mayBeFromStaleCatalog)) {
		live.RequestRefresh()
	}
}

func mayBeFromStaleCatalog(f *finding.Finding) bool {
	return f != nil && (f.Reason == finding.SchemaMismatch || strings.HasPrefix(f.Header, header.ParamPrefix))
}

// listWatcher asks for a new catalog when a passing list has a tool that the catalog lacks,
// so that the tool is known by the time that the client calls it.
type listWatcher struct{ live LiveCatalog }

// listWatcher returns nil unless rules or schemas need a live catalog.
func (p *Profile) listWatcher() *listWatcher {
	if p.Live == nil || !p.Request.NeedsEveryTool() {
		return nil
	}
	return &listWatcher{p.Live}
}

func (w *listWatcher) watch(answer *jsonrpc.Message) {
	tools := answer.Get(jsonrpc.FieldResult).Member("tools")
	if !tools.IsArray() {
		return
	}
	known := w.live.Catalog()
	for _, tool := range tools.Parts() {
		if name, isText := tool.Member("name").Text(); isText && known.Tool(name) == nil {
			w.live.RequestRefresh()
			break
		}
	}
}
