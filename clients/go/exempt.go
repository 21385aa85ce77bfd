package mcpverdict

import (
	"regexp"
	"slices"
)

// Paths returns a value for [MiddlewareOptions.Exempt] that matches these paths exactly.
func Paths(paths ...string) func(path string) bool {
	return func(path string) bool { return slices.Contains(paths, path) }
}

// plainPath matches what every router reads alike. A test of a prefix must see nothing
// else, since /oauth/../mcp or /oauth/..;/mcp could reach the MCP endpoint.
var plainPath = regexp.MustCompile(`^/(\.*[\w~!$&'()*+,=:@-][\w.~!$&'()*+,=:@-]*(/|$))*$`)
