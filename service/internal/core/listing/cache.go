package listing

import (
	"slices"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
)

const cacheControl = "cache-control"

// outdatedHeaders either overrule Cache-Control in some shared cache, or vouch for the server's own bytes.
var outdatedHeaders = []string{
	"expires", "surrogate-control", "edge-control", "x-accel-expires",
	"etag", "last-modified", "content-digest", "repr-digest", "digest", "content-md5",
}

// KeepFromCaches adds the edits by which no cache keeps a response that depends on its caller.
func KeepFromCaches(edits header.Edits, response []header.Field) header.Edits {
	directives := "private, no-store"
	// A server sets these so that proxies do not hold back its events.
	sent := header.Lower(strings.Join(header.Values(response, cacheControl), ","))
	for _, kept := range [...]string{"no-cache", "no-transform"} {
		if strings.Contains(sent, kept) {
			directives += ", " + kept
		}
	}
	edits.Set = append(edits.Set, header.Field{Name: cacheControl, Value: directives})
	removed := len(edits.Remove)
	for _, field := range response {
		name := header.Lower(field.Name)
		// CDN-Cache-Control has a family of such names.
		if slices.Contains(outdatedHeaders, name) || strings.HasSuffix(name, "-"+cacheControl) {
			edits.Remove = append(edits.Remove, name)
		}
	}
	slices.Sort(edits.Remove[removed:])
	edits.Remove = slices.Compact(edits.Remove)
	return edits
}
