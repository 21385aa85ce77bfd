package saved

import (
	"fmt"
	"strings"
)

type line struct {
	number int
	text   string
}

func (l line) fail(format string, arguments ...any) error {
	return fmt.Errorf("%d: %s", l.number, fmt.Sprintf(format, arguments...))
}

func (l line) trimmed() string { return strings.Trim(l.text, " \t") }

func (l line) blank() bool { return l.trimmed() == "" }

func (l line) startsWith(prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(l.trimmed(), prefix) {
			return true
		}
	}
	return false
}

func (l line) comment() bool { return l.startsWith("#", "//") }

func (l line) beginsResponse() bool { return l.startsWith("HTTP/") }

// sections cuts the text at ###, at Markdown fences and before a status line, with
// which no line of JSON or of an event stream can begin. Each section starts at its
// request or status line, less any indentation that a bug report gave the whole of it.
func sections(text string) [][]line {
	var (
		all       [][]line
		inSection bool
		indent    string
	)
	for i, raw := range strings.Split(text, "\n") {
		current := line{number: i + 1, text: strings.TrimRight(raw, "\r")}
		if current.startsWith("###", "```") {
			inSection = false
			continue
		}
		if !inSection || current.beginsResponse() {
			// An editor's .http file defines variables as "@host = …".
			if current.blank() || current.comment() || current.startsWith("@") {
				continue
			}
			inSection = true
			indent = strings.TrimSuffix(current.text, strings.TrimLeft(current.text, " \t"))
			all = append(all, nil)
		}
		current.text = strings.TrimPrefix(current.text, indent)
		all[len(all)-1] = append(all[len(all)-1], current)
	}
	return all
}
