package mcpverdict

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

// Paths returns a value for [MiddlewareOptions.Exempt] that matches these paths exactly.
func Paths(paths ...string) func(path string) bool {
	return func(path string) bool { return slices.Contains(paths, path) }
}

// plain reports whether every router reads the path alike. Some decode escapes,
// resolve dot segments, merge slashes, or give \ and ; a meaning, and could take
// /oauth/../mcp to the MCP endpoint.
func plain(target *url.URL) bool {
	escaped := target.EscapedPath()
	cleaned := path.Clean(escaped)
	return strings.HasPrefix(escaped, "/") && !strings.ContainsAny(escaped, "%;") && !strings.Contains(escaped, "//") &&
		(escaped == cleaned || escaped == cleaned+"/")
}
