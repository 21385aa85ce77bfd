package tools

import (
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/catalog"
)

// This file writes nodes as JSON, with every invisible character as an escape.

// maxIndent is the depth from which a value is on one line, so that the size stays linear.
const maxIndent = 32

func oneLine(node catalog.Node) string { return string(appendIndented(nil, node, maxIndent)) }

func appendIndented(text []byte, node catalog.Node, depth int) []byte {
	text = append(text, visible(string(node.Text))...)
	if !node.IsContainer() {
		return text
	}
	breaksLines := depth < maxIndent && len(node.Children) > 0
	for i, child := range node.Children {
		if i > 0 {
			text = append(text, ',')
		}
		if breaksLines {
			text = appendNewLine(text, depth+1)
		} else if i > 0 {
			text = append(text, ' ')
		}
		if child.Name != "" {
			text = append(text, visible(string(child.Name))+": "...)
		}
		text = appendIndented(text, child, depth+1)
	}
	if breaksLines {
		text = appendNewLine(text, depth)
	}
	if node.Text == "{" {
		return append(text, '}')
	}
	return append(text, ']')
}

func appendNewLine(text []byte, depth int) []byte {
	return append(append(text, '\n'), strings.Repeat("  ", depth)...)
}
