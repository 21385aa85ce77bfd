package catalog

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// allowLoneSurrogates accepts the unpaired surrogate that JavaScript leaves in a
// description that it has cut short.
var allowLoneSurrogates = jsontext.AllowInvalidUTF8(true)

var errNoTools = errors.New(`there is no "tools" array: give a tools/list response, its result, or the array of tools`)

// Parse reads a saved tools/list answer: the whole JSON-RPC response, its
// result, or the bare array. One bad tool fails the whole answer.
func Parse(data []byte) (*Catalog, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("decoding the text: %w", err)
	}
	var answer jsontext.Value
	if err := json.Unmarshal(text, &answer, allowLoneSurrogates); err != nil {
		return nil, withLine(text, err)
	}
	list, err := findList(answer)
	if err != nil {
		return nil, err
	}
	var entries []jsontext.Value
	if list.Kind() != '[' || json.Unmarshal(list, &entries, allowLoneSurrogates) != nil {
		return nil, errNoTools
	}
	tools := make([]Tool, len(entries))
	for i, entry := range entries {
		var name string
		if json.Unmarshal(members(entry)["name"], &name) != nil || name == "" {
			return nil, fmt.Errorf(`tool number %d has no "name" string`, i+1)
		}
		tools[i], err = ParseTool(name, entry)
		if err != nil {
			return nil, err
		}
	}
	return New(tools)
}

// findList returns the value that should be the array of tools. The caller checks its type.
func findList(answer jsontext.Value) (jsontext.Value, error) {
	if answer.Kind() == '[' {
		return answer, nil
	}
	fields := members(answer)
	if failure := fields["error"]; len(failure) > 0 && failure.Kind() != 'n' {
		var message string
		if json.Unmarshal(members(failure)["message"], &message, allowLoneSurrogates) != nil {
			message = string(failure)
		}
		return nil, fmt.Errorf("this is an error response, not a list of tools: %q", message)
	}
	if result, found := fields["result"]; found {
		fields = members(result)
	}
	// With a page missing, its tools' headers would go unchecked.
	if cursor := fields["nextCursor"]; cursor.Kind() == '"' && string(cursor) != `""` {
		return nil, errors.New(`"nextCursor" shows that this is one page of several: save the tools of every page in one array`)
	}
	return fields["tools"], nil
}

// members returns the members of an object, or nil for any other value.
func members(value jsontext.Value) map[string]jsontext.Value {
	var fields map[string]jsontext.Value
	if json.Unmarshal(value, &fields, allowLoneSurrogates) != nil {
		return nil
	}
	return fields
}

func withLine(text []byte, err error) error {
	syntax, found := errors.AsType[*jsontext.SyntacticError](err)
	if !found {
		return err
	}
	line := 1 + bytes.Count(text[:min(int(syntax.ByteOffset), len(text))], []byte("\n"))
	return fmt.Errorf("line %d: not valid JSON: %w", line, syntax.Err)
}
