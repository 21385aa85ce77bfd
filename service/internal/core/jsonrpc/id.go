package jsonrpc

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
)

// ID returns the canonical JSON text of an id: two ids are equal in type and value
// exactly when their texts are. The limit is on a string's bytes or an integer's digits.
func (v Value) ID(limit int) (string, *finding.Finding) {
	id, size := v.Integer(limit)
	if v.IsString() {
		text, ok := v.Text()
		if !ok {
			return "", finding.New(finding.InvalidMessage, "The id holds an unpaired surrogate escape.")
		}
		id, size = string(v), len(text)
		hasEscapes := size+len(`""`) != len(v)
		if hasEscapes {
			quoted, _ := jsontext.AppendQuote(nil, text) // text is valid UTF-8
			id = string(quoted)
		}
	} else if size == 0 {
		return "", finding.New(finding.InvalidMessage, "The id is neither a string nor an integer.")
	}
	if size > limit {
		return "", finding.OverLimit("The id's size in bytes", size, limit)
	}
	return id, nil
}

// ParseID is ID for text that has not been scanned.
func ParseID(text string, limit int) (string, *finding.Finding) {
	if !jsontext.Value(text).IsValid() {
		return "", finding.New(finding.InvalidMessage, `The id is not JSON text, such as 7 or "abc" with its quotes.`)
	}
	return Value(strings.TrimSpace(text)).ID(limit)
}

// ReadableID returns the message's canonical id, or "" unless it has exactly one valid id.
func (m *Message) ReadableID(limit int) string {
	if m.idRepeated || m.lookAlikes != nil && m.lookAlikes[FieldID] != "" {
		return ""
	}
	id, _ := m.Get(FieldID).ID(limit)
	return id
}
