package header

import (
	"iter"
	"mime"
	"strconv"
	"strings"
)

// The media types of MCP.
const (
	JSON        = "application/json"
	EventStream = "text/event-stream"
)

// Elements yields the members of a comma-separated header, so that repeated lines
// and lines that a proxy has joined read alike. A comma in quotes does not separate.
func Elements(fields []Field, name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, value := range Values(fields, name) {
			start, quoted := 0, false
			for i := 0; i < len(value); i++ {
				switch c := value[i]; {
				case c == '\\' && quoted:
					i++
				case c == '"':
					quoted = !quoted
				case c == ',' && !quoted:
					if !yield(Trim(value[start:i])) {
						return
					}
					start = i + 1
				}
			}
			if !yield(Trim(value[start:])) {
				return
			}
		}
	}
}

// MediaType returns the one media type that Content-Type gives, in lower case, or ""
// if it gives none or several. notUTF8 is true if any reader could find a charset
// other than UTF-8 in it.
func MediaType(fields []Field) (mediaType string, notUTF8 bool) {
	for element := range Elements(fields, ContentType) {
		next := element
		if element != JSON && element != EventStream {
			next, _, _ = mime.ParseMediaType(withoutLongParameters(element))
			notUTF8 = notUTF8 || namesOtherCharset(element)
		}
		if next == "" || mediaType != "" && next != mediaType {
			return "", notUTF8
		}
		mediaType = next
	}
	return mediaType, notUTF8
}

// Accepts reports whether Accept names the media type. A wildcard does not name it,
// and a weight of zero declines it.
func Accepts(fields []Field, want string) bool {
	for element := range Elements(fields, Accept) {
		mediaType, parameters, _ := strings.Cut(element, ";")
		if Is(Trim(mediaType), want) && !hasZeroWeight(parameters) {
			return true
		}
	}
	return false
}

func hasZeroWeight(parameters string) bool {
	for parameter := range strings.SplitSeq(parameters, ";") {
		name, value, _ := strings.Cut(Trim(parameter), "=")
		if Is(name, "q") {
			weight, err := strconv.ParseFloat(value, 64)
			return err == nil && weight == 0
		}
	}
	return false
}

// withoutLongParameters drops the parameters of a very long value. The parser would
// put them in a map that takes more memory than the header itself.
func withoutLongParameters(contentType string) string {
	const maxBytes = 8 << 10
	if len(contentType) > maxBytes {
		contentType, _, _ = strings.Cut(contentType, ";")
	}
	return contentType
}

// namesOtherCharset looks at every mention of a charset, even one inside another
// parameter's quotes: many servers find the charset with a pattern, not a parser.
func namesOtherCharset(contentType string) bool {
	for _, mention := range strings.Split(Lower(contentType), "charset")[1:] {
		value, _, _ := strings.Cut(mention, ";")
		value, assigned := strings.CutPrefix(Trim(value), "=")
		value = strings.Trim(Trim(value), `"`)
		if !assigned || value != "utf-8" && value != "utf8" {
			return true
		}
	}
	return false
}

// Codings returns the content codings that were applied, in order and in lower case.
// It stops after a few: even two are refused, and a long list would outweigh its header.
func Codings(fields []Field) []string {
	const maxCodings = 4
	var codings []string
	for coding := range Elements(fields, ContentEncoding) {
		coding = Lower(coding)
		if coding != "" && coding != "identity" {
			codings = append(codings, coding)
			if len(codings) == maxCodings {
				break
			}
		}
	}
	return codings
}
