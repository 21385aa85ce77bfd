package saved

import (
	"regexp"
	"strings"

	"golang.org/x/net/http/httpguts"
)

var (
	nextRequest = regexp.MustCompile(`^(?:POST|GET|DELETE|OPTIONS|HEAD|PUT|PATCH) `)
	chunkSize   = regexp.MustCompile(`^[0-9A-Fa-f]+$`)
)

// parseHeaders reads the lines after a start line, and returns those left for the body.
func parseHeaders(lines []line) (headers []Header, rest []line, err error) {
	for i, current := range lines {
		// The blank line before a body is easily lost, and no header begins as JSON does.
		if current.blank() || current.startsWith("{", "[") {
			return headers, lines[i:], nil
		}
		if current.comment() {
			continue
		}
		name, value, found := strings.Cut(current.text, ":")
		if !found || !httpguts.ValidHeaderFieldName(name) {
			// The line is not quoted, as it may be the wrapped end of a credential.
			return nil, nil, current.fail(`expected a header as "Name: value" on one line, or a blank line before the body`)
		}
		if !strings.EqualFold(name, "Content-Length") && !strings.EqualFold(name, "Transfer-Encoding") {
			headers = append(headers, Header{Name: name, Value: strings.Trim(value, " \t")})
		}
	}
	return headers, nil, nil
}

// parseBody joins the lines of a body, less the blank lines and comments around it.
func parseBody(lines []line) ([]byte, error) {
	for len(lines) > 0 && (lines[0].blank() || lines[0].comment()) {
		lines = lines[1:]
	}
	for len(lines) > 0 && (lines[len(lines)-1].blank() || lines[len(lines)-1].comment()) {
		lines = lines[:len(lines)-1]
	}
	if len(lines) == 0 {
		return nil, nil
	}
	if err := checkIsBody(lines); err != nil {
		return nil, err
	}
	texts := make([]string, len(lines))
	for i, current := range lines {
		texts[i] = current.text
	}
	return []byte(strings.Join(texts, "\n")), nil
}

// checkIsBody catches faults of the file, which would else be blamed on the request.
func checkIsBody(lines []line) error {
	first := lines[0]
	if first.startsWith("< ", "<@") {
		return first.fail("a body from another file is not read; paste it here")
	}
	if len(lines) > 1 && chunkSize.MatchString(first.text) {
		return first.fail("the body is in chunks; save it without their sizes")
	}
	if name, _, found := strings.Cut(first.text, ":"); found && httpguts.ValidHeaderFieldName(name) {
		return first.fail("a header follows a blank line; remove the blank lines between headers")
	}
	for _, current := range lines {
		if nextRequest.MatchString(current.text) {
			return current.fail("a second request begins here; put a line of ### before it")
		}
	}
	return nil
}
