package engine

import "github.com/mcpverdict/mcpverdict/service/internal/core/finding"

// This file is for a door that browsers reach with no gateway in between.

// ListsOrigin reports whether the profile's allowed_origins names the origin.
func (x *Exchange) ListsOrigin(origin string) bool { return x.profile.Request.ListsOrigin(origin) }

// CheckLoopback returns why a request may not use a port on loopback, or nil. Give the
// cause to TurnAway: the server does not see the client's Host, so shadow mode must refuse too.
func (x *Exchange) CheckLoopback(host string, origins []string) *finding.Finding {
	return x.profile.Request.CheckLoopback(host, origins)
}

// CheckLocalOrigins is CheckLoopback for a port whose host names are unknown.
func (x *Exchange) CheckLocalOrigins(origins []string) *finding.Finding {
	return x.profile.Request.CheckLocalOrigins(origins)
}
