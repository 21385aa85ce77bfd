package saved_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/offline/saved"
)

const clean = "POST /mcp?a=b HTTP/1.1\nMcp-Name: b:é\nX-Empty:\nmcp-name: a\n\n{\n  \"a\": 1\n}"

func TestPastedFormsReadAlike(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	replace := func(old, replacement string) string { return strings.ReplaceAll(clean, old, replacement) }
	want := []saved.Request{{
		Method: "POST", Path: "/mcp?a=b", Body: []byte("{\n  \"a\": 1\n}"),
		Headers: []header.Field{{Name: "Mcp-Name", Value: "b:é"}, {Name: "X-Empty"}, {Name: "mcp-name", Value: "a"}},
	}}
	for name, text := range map[string]string{
		"clean":             clean,
		"CRLF":              replace("\n", "\r\n") + "\r\n",
		"BOM":               "\ufeff" + clean,
		"UTF-16":            wide,
		"no version":        replace(" HTTP/1.1", " "),
		"HTTP/2":            replace("1.1", "2"),
		"absolute URL":      replace("/mcp", "https://mcp.example:8443/mcp"),
		"variable for host": "@host = http://localhost\n" + replace("/mcp", "{{host}}/mcp"),
		"short length":      replace("X-Empty:", "Content-Length: 2\nX-Empty:"),
		"long length":       replace("X-Empty:", "content-length: 999\nX-Empty:"),
		"comments":          "\n# one\n// two\n### three\n" + replace("X-Empty:", "# Off: 1\nX-Empty:") + "\n\n# four\n###\n",
		"trailing newlines": clean + "\n\n \n",
		"no blank line":     replace("\n\n", "\n"),
		"indented":          "    " + replace("\n", "\n    "),
		"fenced":            "```http\n" + clean + "\n```\n",
	} {
		got, err := saved.Read("f", strings.NewReader(text))
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(saved.Request{}, "Line")); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestSeveralRequestsKeepTheirLinesAndBytes(t *testing.T) {
	got, err := saved.Read("f", strings.NewReader("GET http://host\n\n\n### next\nPOST /\n\n\ufeff\"\xff\"\n"))
	want := []saved.Request{{Line: 1, Method: "GET", Path: "/"}, {Line: 5, Method: "POST", Path: "/", Body: []byte("\ufeff\"\xff\"")}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestErrorsGiveFileAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"# a\rPOST /\r":                          "f:1: lines end in a bare CR",
		"# nothing\n":                            "f: there is no request",
		"\nsome words here":                      "f:2: expected a request line",
		"POST /\nA: b\n folded":                  "f:3: expected a header",
		"POST /\nMcp-Name : a":                   "f:2: expected a header",
		"POST /\n\nA: b\n\n{}":                   "f:3: a header follows a blank line",
		"POST /\n\n< body.json":                  "f:3: a body from another file",
		"POST /\n\n2\n{}\n0":                     "f:3: the body is in chunks",
		"POST /\n\n{}\n\nPOST /\n":               "f:5: a second request",
		"HTTP/1.1 200 OK":                        "f:1: this response has no request",
		"GET /\nHTTP/1.1 OK":                     "f:2: expected a status line",
		"GET /\nHTTP/2 200\n\nHTTP/2 200":        "f:4: the request at line 1 already has a response",
		"GET /\nHTTP/2 200\n\nContent-Type: a/b": "f:4: a header follows a blank line",
		"GET /\nHTTP/2 200\n\n2\n{}\n0":          "f:4: the body is in chunks",
		"GET /\nHTTP/2 100\n\nPOST /":            "f:4: a second request",
		"GET /\nHTTP/2 100\n\n{}":                "f:4: a 1xx response has no body",
		"GET /\nHTTP/2 200\n\n{}\nGET /":         "f:5: a second request",
		"GET /\nHTTP/2 200\nContent-Encoding: gzip\n\n\x1f\x8b\x08": "f:5: the body is still compressed",
	} {
		if _, err := saved.Read("f", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestPastedResponsesReadAlike(t *testing.T) {
	const (
		events = "event: message\ndata: 1\n\n: alive\ndata: 2\n\n"
		answer = "HTTP/1.1 200 OK\nContent-Type: text/event-stream\n\n" + events
		both   = "POST /\n\n{}\n\n" + answer
	)
	replace := func(old, replacement string) string { return strings.ReplaceAll(both, old, replacement) }
	want := []saved.Request{{Method: "POST", Path: "/", Body: []byte("{}"), Response: &saved.Response{
		Status: 200, Headers: []header.Field{{Name: "Content-Type", Value: "text/event-stream"}}, Body: []byte(events),
	}}}
	for name, text := range map[string]string{
		"clean":                both,
		"CRLF":                 replace("\n", "\r\n"),
		"HTTP/2":               replace("1.1 200 OK", "2 200 "),
		"separator":            replace("HTTP/", "### the answer\nHTTP/"),
		"straight after":       replace("{}\n\n", "{}\n"),
		"own fence":            "```\nPOST /\n\n{}\n```\n\n```http\n" + answer + "```",
		"comments":             replace("HTTP/", "# one\nHTTP/") + "// two\n",
		"stale length":         replace("OK\n", "OK\nContent-Length: 3\n"),
		"decoded already":      replace("OK\n", "OK\ncontent-encoding: gzip\nTransfer-Encoding: chunked\n"),
		"no final blank line":  strings.TrimSpace(both),
		"no blank line before": replace("stream\n\n", "stream\n"),
		"spaces on blanks":     replace("\n\n", "\n  \n"),
		"indented":             "  " + replace("\n", "\n  "),
		"interim response":     replace("HTTP/", "HTTP/1.1 100 Continue\n\nHTTP/"),
	} {
		got, err := saved.Read("f", strings.NewReader(text))
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(saved.Request{}, "Line", "Response.Line")); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}
