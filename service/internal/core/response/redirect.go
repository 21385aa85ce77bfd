package response

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

// This file keeps a server from sending a client to an answer that no guard sees.

const locationHeader = "location"

// readRedirect plans for a 3xx. Some clients take one for a success, so no body is delivered.
func (p *plan) readRedirect(listed []string, start Start) {
	switch {
	case p.head.Status == http.StatusNotModified:
		p.head.Edits.Remove = []string{locationHeader}
	case !start.Expectation.Discovery:
		locations := header.Values(start.Headers, locationHeader)
		location := allowedLocation(locations, listed, &start.Expectation)
		if location == "" {
			p.refuseRedirect(locations, start)
			return
		}
		p.head.Edits.Set = []header.Field{{Name: locationHeader, Value: location}}
	}
	p.dropBody()
}

func (p *plan) refuseRedirect(locations []string, start Start) {
	// The target is the operator's to see. The client is not told of a place that it must not go to.
	fault := finding.New(finding.InvalidHeader,
		`The server sent a redirect (status %d) that does not just add or remove the final slash, and whose target the profile's "redirects" does not list.`,
		p.head.Status)
	for i, location := range locations {
		locations[i] = withoutSecrets(location)
	}
	p.owed = p.kind == mcp.Post && len(start.Expectation.Pending) > 0
	p.replaceResponse(fault.InHeader(locationHeader, locations...))
}

// withoutSecrets leaves out the parts of a URL that may hold credentials.
func withoutSecrets(location string) string {
	target, err := url.Parse(location)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: target.Scheme, Host: target.Host, Path: target.Path}).String()
}

// allowedLocation returns the Location that the client is to get, or "" if the redirect may
// not pass. It is always written anew, so that no client can read it in another way.
func allowedLocation(locations, listed []string, request *mcp.Expectation) string {
	if len(locations) != 1 {
		return ""
	}
	target := parseTarget(locations[0])
	if target == nil {
		return ""
	}
	// asked is nil if the request's path is unknown, or is not plain.
	asked := parseTarget(request.Path)
	if asked != nil {
		target = (&url.URL{Path: asked.Path, RawPath: asked.RawPath}).ResolveReference(target)
	}
	if location := listedLocation(target, listed, request.Host); location != "" {
		return location
	}
	if asked == nil {
		return ""
	}
	return slashLocation(asked, target)
}

// parseTarget returns nil for a URL that is not HTTP's, or that clients would read in different ways.
func parseTarget(text string) *url.URL {
	target, err := url.Parse(text)
	if err != nil || text == "" || strings.ContainsAny(text, "\\ ") || strings.HasPrefix(text, "///") {
		return nil
	}
	isHTTP := (target.Scheme == "http" || target.Scheme == "https") && target.Host != ""
	hasDots := slices.ContainsFunc(strings.Split(target.Path, "/"), func(segment string) bool { return segment == "." || segment == ".." })
	// Alone, a path that begins with two slashes would name a host.
	if target.Scheme != "" && !isHTTP || target.User != nil || hasDots || strings.HasPrefix(target.Path, "//") {
		return nil
	}
	return target
}

// listedLocation looks for the target among paths on the request's own host, and whole URLs.
// An entry with no query allows any.
func listedLocation(target *url.URL, listed []string, ownHost string) string {
	isLocal := target.Host == "" || strings.EqualFold(target.Host, ownHost)
	if target.Host == "" && !strings.HasPrefix(target.Path, "/") {
		return ""
	}
	for _, text := range listed {
		entry := parseTarget(text)
		if entry == nil || pathOf(entry) != pathOf(target) || entry.RawQuery != "" && entry.RawQuery != target.RawQuery {
			continue
		}
		switch {
		case entry.Host == "" && isLocal, target.Host == "" && strings.EqualFold(entry.Host, ownHost):
			return target.RequestURI()
		case strings.EqualFold(entry.Host, target.Host) && (target.Scheme == "" || target.Scheme == entry.Scheme):
			return entry.Scheme + "://" + entry.Host + target.RequestURI()
		}
	}
	return ""
}

func pathOf(target *url.URL) string { return cmp.Or(target.EscapedPath(), "/") }

// slashLocation returns the request's own path and query with the final slash added or
// removed, if that is where the target points. The target's host does not count, since
// a server behind a gateway often knows only its inner name.
func slashLocation(asked, target *url.URL) string {
	wanted := toggleSlash(asked.Path)
	if asked.Host != "" || !strings.HasPrefix(wanted, "/") || target.Path != wanted || !sameQuery(asked.RawQuery, target.RawQuery) {
		return ""
	}
	location := toggleSlash(asked.EscapedPath())
	if asked.RawQuery != "" {
		location += "?" + asked.RawQuery
	}
	return location
}

func toggleSlash(path string) string {
	if shorter, hadSlash := strings.CutSuffix(path, "/"); hadSlash {
		return shorter
	}
	return path + "/"
}

// sameQuery allows for a server that escapes more characters than the client did.
func sameQuery(ours, theirs string) bool {
	oursDecoded, ourErr := url.PathUnescape(ours)
	theirsDecoded, theirErr := url.PathUnescape(theirs)
	return ours == theirs || ourErr == nil && theirErr == nil && oursDecoded == theirsDecoded
}
