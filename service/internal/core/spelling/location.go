package spelling

import "strings"

// Location is what a prefix shows a tool's argument to be.
type Location uint8

// The kinds of location.
const (
	// NoLocation means that the argument has one reading for that prefix.
	NoLocation Location = iota
	AbsolutePath
	URL
)

// IsLocation reports whether a prefix is an absolute path or a URL.
func IsLocation(prefix string) bool {
	scheme, _, isURL := strings.Cut(prefix, "://")
	return strings.HasPrefix(prefix, "/") || isURL && isScheme(scheme)
}

// LocationOf says how a server may resolve an argument that is tested for such a prefix. It
// does not allocate for an argument that is already resolved.
func LocationOf(argument, prefix string) Location {
	if strings.HasPrefix(prefix, "/") {
		isResolved := !strings.ContainsAny(argument, "%\\\t\r\n") && !strings.Contains(argument, "//") && !strings.Contains(argument, "/.")
		trimmed := trim(argument)
		if isResolved && trimmed == argument || strings.IndexAny(trimmed, `/\%`) != 0 {
			return NoLocation
		}
		return AbsolutePath
	}
	scheme, _, _ := strings.Cut(prefix, "://")
	ownScheme, _, _ := strings.Cut(argument, ":")
	if isPlainURI(argument) || !strings.EqualFold(lineBreaks.Replace(trim(ownScheme)), scheme) {
		return NoLocation
	}
	return URL
}

// Readings returns the ways to resolve an argument. Their case counts.
func (l Location) Readings(argument string, prefix Marks) []Reading {
	var all readings
	base, query, fragment := splitURI(argument)
	tail := query + fragment
	if l == AbsolutePath {
		climbs := climbs(argument, prefix)
		all.addFilePaths(argument, "", climbs)
		all.addFilePaths(lineBreaks.Replace(base), tail, climbs)
		return all
	}
	climbs := climbs(base, prefix)
	for _, form := range []string{base, asWHATWG(base)} {
		all.add(form+tail, climbs)
		all.addFilePaths(form, tail, climbs)
		if anonymous := withoutUser(form); anonymous != form && prefix&markUser == 0 {
			all.add(anonymous+tail, true)
			all.addFilePaths(anonymous, tail, climbs)
		}
	}
	return all
}
