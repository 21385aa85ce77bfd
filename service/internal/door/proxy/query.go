package proxy

import (
	"net/url"
	"slices"
	"strings"
)

// clientQuery returns a client's query without the parameters that the upstream's URL sets.
// Servers take settings such as read_only=true from there, and many obey the last of two values.
func (u *upstream) clientQuery(query string) string {
	if query == "" || len(u.queryNames) == 0 {
		return query
	}
	isOurs := func(name string) bool { return slices.Contains(u.queryNames, name) }
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		return slices.ContainsFunc(parameterNames(pair), isOurs)
	})
	return strings.Join(kept, "&")
}

// parameterNames returns the names as the most lenient server reads them: split at a semicolon
// too, in any case, and without the brackets of a list.
func parameterNames(query string) (names []string) {
	for pair := range strings.FieldsFuncSeq(query, func(c rune) bool { return c == '&' || c == ';' }) {
		name, _, _ := strings.Cut(pair, "=")
		name, _, _ = strings.Cut(name, "[")
		name, _, _ = strings.Cut(strings.ToLower(name), "%5b")
		if decoded, err := url.QueryUnescape(name); err == nil {
			name = strings.ToLower(decoded)
		}
		names = append(names, name)
	}
	return names
}
