package engine

import "reflect"

// CanReplace reports whether a stream that began under earlier can go on under p. Its guard
// has been set up with the mode, the limits and the settle window.
func (p *Profile) CanReplace(earlier *Profile) bool {
	return p.Shadow == earlier.Shadow && p.Request.Limits == earlier.Request.Limits && reflect.DeepEqual(p.Response.Settle, earlier.Response.Settle)
}

// followReload puts the stream under the newest version of its profile.
func (r *relay) followReload() {
	if !r.FollowsReloads {
		return
	}
	x := r.stream.exchange
	newest := (*x.engine.profiles.Load())[x.profile.Name]
	if newest == nil || newest == x.profile || !newest.CanReplace(x.profile) {
		return
	}
	x.profile = newest
	r.inspector.watcher, r.inspector.filters = newest.listWatcher(), newest.enforcesRules()
}
