package saved_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/offline/saved"
)

var (
	located = regexp.MustCompile(`^f:(?:(\d+):| there is no request)`)
	// dispensable matches the lines that the reader may leave out.
	dispensable = regexp.MustCompile("(?i)^(?:$|#|//|@|```|content-length:|transfer-encoding:|content-encoding:)")
	interim     = regexp.MustCompile(`^HTTP/\S+\s+1`)
	spaces      = strings.NewReplacer(" ", "", "\t", "", "\r", "")
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		clean,
		"@host = http://localhost\n# note\nGET {{host}}/mcp\n\n### next\n```http\n  POST /\n  Content-Length: 2\n  {}\n```\n",
		"POST /\n\n{}\n\nHTTP/1.1 100 Continue\nA: b\n\nHTTP/2 200\nContent-Type: text/event-stream\nContent-Encoding: gzip\n\nid: 1\ndata: {}\n \n: alive",
		"DELETE /mcp\nHTTP/1.1 404 Not Found\nContent-Type: text/plain\n\nError: no session",
		"POST /\n\n{}\n\nHTTP/1.1 100 Continue\n\nPOST /second\n\n{}",
		"POST /\n\n2\n{}\n0",
		"\xff\xfeG\x00E\x00T\x00 \x00/\x00",
	} {
		f.Add(seed)
	}
	for _, seed := range pastedCommands {
		f.Add(seed)
	}
	f.Add(traceCommand + traceSent + traceReceived)
	f.Add("Sent:\n```json\n{\"id\":1,\"method\":\"ping\"}\n```\nGot:\n~~~\n{\"id\":1,\"result\":{}}\n~~~\n")
	f.Fuzz(func(t *testing.T, text string) {
		requests, err := saved.Read("f", strings.NewReader(text))
		if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") || strings.HasPrefix(text, "\ufeff") {
			return // checkForms makes such files, from text whose lines are known
		}
		lines := strings.Split(text, "\n")
		if err != nil {
			checkError(t, err, len(lines))
			return
		}
		if !isPlainHTTP(text, requests) {
			checkPasted(t, text, requests)
			return
		}
		checkNothingLost(t, lines, requests)
		checkForms(t, text, requests)
	})
}

// isPlainHTTP reports a file with none of the forms that add or leave out lines.
func isPlainHTTP(text string, requests []saved.Request) bool {
	return !strings.ContainsAny(text, "`~\x1b") && !slices.ContainsFunc(requests, func(request saved.Request) bool {
		return request.Form != saved.HTTP || request.Remarks != nil
	})
}

// checkPasted wants real lines, remarks that a terminal can print, and the same requests with CRLF.
func checkPasted(t *testing.T, text string, want []saved.Request) {
	previous, lines := 0, strings.Count(text, "\n")+1
	for _, request := range want {
		if request.Line <= previous || request.Line > lines || !strings.HasPrefix(request.Path, "/") {
			t.Fatalf("after line %d of %d: %+v", previous, lines, request)
		}
		previous = request.Line
		for _, remark := range request.Remarks {
			checkError(t, fmt.Errorf("f:%d: %s", remark.Line, remark.Text), lines)
		}
	}
	got, err := saved.Read("f", strings.NewReader(strings.ReplaceAll(text, "\n", "\r\n")))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Fatalf("CRLF: %v\n%s", err, diff)
	}
}

func checkError(t *testing.T, err error, lines int) {
	place := located.FindStringSubmatch(err.Error())
	if place == nil || strings.ContainsFunc(err.Error(), func(r rune) bool { return !strconv.IsPrint(r) }) {
		t.Fatalf("want a printable error that begins with its place, got %q", err)
	}
	if line, err := strconv.Atoi(place[1]); err == nil && (line < 1 || line > lines) {
		t.Fatalf("the error is at line %d of %d", line, lines)
	}
}

// checkNothingLost wants each line of the file once and in order, and no other: a line
// that is lost would let `check` pass a request that it has not seen whole.
func checkNothingLost(t *testing.T, file []string, requests []saved.Request) {
	var read []string
	add := func(line int, start string, fields []header.Field, body []byte) {
		if !strings.Contains(file[line-1], start) {
			t.Fatalf("line %d has no %q", line, start)
		}
		read = append(read, file[line-1])
		for _, field := range fields {
			read = append(read, field.Name+":"+field.Value)
		}
		read = append(read, strings.Split(string(body), "\n")...)
	}
	for _, request := range requests {
		add(request.Line, request.Method, request.Headers, request.Body)
		if response := request.Response; response != nil {
			add(response.Line, fmt.Sprint(response.Status), response.Headers, response.Body)
		}
	}
	if diff := cmp.Diff(content(withoutInterim(file)), content(read), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("the file and what was read differ:\n%s", diff)
	}
}

// withoutInterim drops each 1xx status line and the headers under it.
func withoutInterim(file []string) (kept []string) {
	inside := false
	for _, line := range file {
		switch bare := strings.Trim(strings.TrimRight(line, "\r"), " \t"); {
		case strings.HasPrefix(bare, "HTTP/"):
			inside = interim.MatchString(bare)
		case bare == "", strings.HasPrefix(bare, "###"), strings.HasPrefix(bare, "```"):
			inside = false
		}
		if !inside {
			kept = append(kept, line)
		}
	}
	return kept
}

func content(lines []string) []string {
	return slices.DeleteFunc(strings.Split(spaces.Replace(strings.Join(lines, "\n")), "\n"), dispensable.MatchString)
}

// checkForms wants the same requests however an editor saves the file.
func checkForms(t *testing.T, text string, want []saved.Request) {
	forms := map[string]string{
		"CRLF":     strings.ReplaceAll(text, "\n", "\r\n"),
		"indented": "  " + strings.ReplaceAll(text, "\n", "\n  "),
		"fenced":   "```http\n" + text + "\n```\n",
		"BOM":      "\ufeff" + text,
	}
	if utf8.ValidString(text) {
		forms["UTF-16"], _ = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	}
	if strings.Contains(text, "\n ") || strings.Contains(text, "\n\t") || strings.TrimLeft(text, " \t") != text {
		delete(forms, "indented") // a line with less indentation than the first keeps all of its own
	}
	for name, form := range forms {
		got, err := saved.Read("f", strings.NewReader(form))
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(saved.Request{}, "Line", "Response.Line")); err != nil || diff != "" {
			t.Fatalf("%s: %v\n%s", name, err, diff)
		}
	}
}
