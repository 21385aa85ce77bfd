// Package spelling says how servers may read a name, a URI, a path or a host that a client
// has sent. It knows nothing of rules.
package spelling

import (
	"strings"
	"unicode"
)

// Kind is what a text stands for.
type Kind uint8

// The kinds of text that servers normalise.
const (
	// Name is a tool's or a prompt's name.
	Name Kind = iota
	// URI is a resource's URI.
	URI
	// URIPiece is a part that was cut from a URI.
	URIPiece
	// Path is an HTTP request's path.
	Path
	// Host is the value of a Host header.
	Host
)

// Reading is one way in which a server may take a text.
type Reading struct {
	// Text keeps its case, and the escapes that cannot be left out.
	Text string
	// Binding is true if what holds for the text as sent must hold for this reading too.
	// It is false for a mere respelling, which can only make a test hold that did not.
	Binding bool
}

// IsPlain reports whether every server reads a text as it was sent, apart from its case.
// It does not allocate.
func (k Kind) IsPlain(text string) bool {
	switch k {
	case URI:
		return isPlainURI(text)
	case URIPiece:
		return !strings.ContainsAny(text, "%?#"+nul) && !strings.HasSuffix(text, "/")
	case Path:
		return !strings.ContainsAny(text, "%;") && !strings.HasSuffix(text, "/")
	case Host:
		return !strings.Contains(text, ":") && !strings.HasSuffix(text, ".")
	}
	return trim(text) == text && !strings.Contains(text, nul)
}

// Readings returns the ways to read a text, for a test whose other side has the given marks.
func (k Kind) Readings(text string, other Marks) []Reading {
	var all readings
	all.add(text, true)
	switch k {
	case Name:
		before, _, _ := strings.Cut(text, nul)
		all.add(before, true)
		all.add(trim(before), false)
		all.add(trim(text), false)
	case URI:
		all.addURI(text, other)
		all.addCuts()
	case URIPiece:
		base, query, fragment := splitURI(text)
		all.addWithTails(base, query, fragment, true, other)
		all.addCuts()
	case Path:
		if other&markParameters == 0 {
			all.add(withoutParameters(text), true)
		}
		for _, reading := range all {
			all.add(strings.TrimSuffix(reading.Text, "/"), false)
		}
		all.addCuts()
	case Host:
		name, port := splitHost(text)
		all.add(strings.TrimSuffix(name, ".")+port, false)
		if other&markPort == 0 {
			all.add(name, true)
			all.add(strings.TrimSuffix(name, "."), false)
		}
	}
	return all
}

// DiffersInStructure reports whether the parts of a text lie in other places on some
// reading. The marks are those of the separator by which it is to be taken apart.
func (k Kind) DiffersInStructure(text string, separator Marks) bool {
	switch k {
	case Name:
		return !k.IsPlain(text)
	case Path:
		return strings.Contains(text, ";") || HasNUL(text)
	case Host:
		name, port := splitHost(text)
		return strings.HasSuffix(name, ".") || strings.Trim(port, ":0123456789") != ""
	}
	base, query, fragment := splitURI(text)
	if separator&(markQuery|markFragment) == 0 && strings.Contains(query+fragment, "/") {
		return true
	}
	return HasNUL(text) || k == URI && isReshaped(base)
}

// Fold returns one text for all that differ from it only in case, or in escapes where the
// kind has them. It does not allocate for lower-case ASCII with no escape.
func (k Kind) Fold(text string) string {
	if k != Name && k != Host {
		text = Unescape(text)
	}
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			// This takes the long s and the dotless i to ASCII, as some servers do.
			r = unicode.ToUpper(r)
		}
		return unicode.ToLower(r)
	}, text)
}

// LooseName returns one text for a tool's name and all its second readings.
func LooseName(name string) string {
	before, _, _ := strings.Cut(trim(name), nul)
	return Name.Fold(trim(before))
}

type readings []Reading

func (r *readings) add(text string, binding bool) {
	for i := range *r {
		if known := &(*r)[i]; known.Text == text {
			known.Binding = known.Binding || binding
			return
		}
	}
	*r = append(*r, Reading{text, binding})
}

// trim removes what Python, JavaScript, Java or a URL parser takes for outer white space.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' || r == '\ufeff' || unicode.IsSpace(r) })
}

func withoutParameters(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		segments[i], _, _ = strings.Cut(segment, ";")
	}
	return strings.Join(segments, "/")
}

// splitHost returns a host's name, and its port with the colon.
func splitHost(host string) (name, port string) {
	afterAddress := 0
	if strings.HasPrefix(host, "[") {
		afterAddress = strings.IndexByte(host, ']') + 1
	}
	colon := strings.IndexByte(host[afterAddress:], ':')
	if colon < 0 {
		return host, ""
	}
	return host[:afterAddress+colon], host[afterAddress+colon:]
}
