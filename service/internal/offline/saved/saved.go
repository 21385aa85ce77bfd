// Package saved reads HTTP requests and their responses as people paste them into a file.
//
// net/http cannot: it wants a version and a true Content-Length, and it refuses
// or reorders the very header lines that are to be judged.
package saved

import (
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
)

// Request is one saved request.
type Request struct {
	// Line is the number of the request line, from 1.
	Line   int
	Method string
	// Path has no scheme or host, and keeps its query.
	Path string
	// Headers are in the file's order. Content-Length and Transfer-Encoding are
	// left out, since the file and not they say where the body ends.
	Headers []header.Field
	Body    []byte
	// Response is nil unless one follows in the file.
	Response *Response
}

var (
	requestLine   = regexp.MustCompile(`^([A-Za-z]+)[ \t]+(\S+)(?:[ \t]+HTTP/\d(?:\.\d)?)?[ \t]*$`)
	schemeAndHost = regexp.MustCompile(`^(?:[A-Za-z]+://)?[^/?]*`)
)

// Read returns every request in a file, and at least one. An error begins with
// name and, where it has one, the line.
func Read(name string, file io.Reader) ([]Request, error) {
	text, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if first, _, _ := strings.Cut(string(text), "\n"); strings.Contains(strings.TrimRight(first, "\r"), "\r") {
		return nil, fmt.Errorf("%s:1: lines end in a bare CR; save the file with LF or CRLF", name)
	}
	var requests []Request
	for _, section := range sections(string(text)) {
		if section[0].beginsResponse() {
			err = attachResponse(requests, section)
		} else {
			var request Request
			request, err = parseRequest(section)
			requests = append(requests, request)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%w", name, err)
		}
	}
	if len(requests) == 0 {
		return nil, fmt.Errorf(`%s: there is no request; one begins with a line such as "POST /mcp"`, name)
	}
	return requests, nil
}

func parseRequest(section []line) (Request, error) {
	first := section[0]
	parts := requestLine.FindStringSubmatch(first.text)
	if parts == nil {
		return Request{}, first.fail(`expected a request line such as "POST /mcp", found %.60q`, first.text)
	}
	headers, rest, err := parseHeaders(section[1:], requestBodyPrefixes)
	if err != nil {
		return Request{}, err
	}
	body, err := bodyLines(rest)
	if err != nil {
		return Request{}, err
	}
	if err := checkNoStrayHeader(body, requestBodyPrefixes); err != nil {
		return Request{}, err
	}
	path := "/" + strings.TrimPrefix(schemeAndHost.ReplaceAllString(parts[2], ""), "/")
	return Request{Line: first.number, Method: parts[1], Path: path, Headers: headers, Body: joinLines(body)}, nil
}
