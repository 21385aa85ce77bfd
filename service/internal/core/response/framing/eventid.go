package framing

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// IDLine is where an event has its id.
type IDLine struct {
	// Value has no outer white space, which no client sends back in a header.
	Value string
	// Found is false if the event has no id. Start is then where a line may be added.
	Found bool
	Start int
}

// CutEvent returns the first event of text, with its blank line, and its last valid id.
func CutEvent(text []byte) (event, rest []byte, id IDLine) {
	var value []byte
	end := 0
	for line := range bytes.Lines(text) {
		start := end
		end += len(line)
		content := bytes.TrimRight(line, "\r\n")
		if len(content) == 0 {
			if !id.Found {
				id.Start = start
			}
			break
		}
		name, lineValue := splitField(bytes.TrimPrefix(content, []byte(jsonrpc.ByteOrderMark)))
		if string(name) == "id" && bytes.IndexByte(lineValue, 0) < 0 {
			value, id.Found, id.Start = lineValue, true, start
		} else if !id.Found {
			id.Start = end
		}
	}
	id.Value = string(bytes.Trim(value, " \t"))
	return text[:end], text[end:], id
}

// ReplaceID writes an event in pieces, with newLine at the place of its id. Nothing else is left
// in it that any client could read as an id. newLine may be empty.
func ReplaceID(event []byte, id IDLine, newLine string, write func([]byte)) {
	writeWithoutIDs(event[:id.Start], write)
	if newLine != "" && id.Start > 0 && event[id.Start-1] != '\n' {
		write(lf)
	}
	write([]byte(newLine))
	writeWithoutIDs(event[id.Start:], write)
}

func writeWithoutIDs(lines []byte, write func([]byte)) {
	written, end := 0, 0
	for line := range bytes.Lines(lines) {
		start := end
		end += len(line)
		name, _ := splitField(line)
		if bytes.EqualFold(bytes.TrimFunc(name, isNotVisibleASCII), []byte("id")) {
			escapeHiddenIDs(lines[written:start], write)
			written = end
		}
	}
	escapeHiddenIDs(lines[written:], write)
}

func isNotVisibleASCII(r rune) bool { return r <= ' ' || r > '~' }

// escapeHiddenIDs writes text with a JSON escape for each false line end that an id field
// follows. In valid JSON that can only be inside a string, whose value stays the same.
func escapeHiddenIDs(text []byte, write func([]byte)) {
	const field = "id:"
	written, searched := 0, 0
	for {
		offset := bytes.Index(text[searched:], []byte(field))
		if offset < 0 {
			break
		}
		start := searched + offset
		searched = start + len(field)
		before, size := utf8.DecodeLastRune(text[:start])
		if strings.ContainsRune(falseLineEnds, before) {
			write(text[written : start-size])
			write(fmt.Appendf(nil, `\u%04x`, before))
			written = start
		}
	}
	write(text[written:])
}

// HasFalseLineEnd reports whether some reader would take text for more than one line.
func HasFalseLineEnd(text string) bool { return strings.ContainsAny(text, falseLineEnds) }
