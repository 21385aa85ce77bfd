package check

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"

	"google.golang.org/protobuf/encoding/protojson"
)

// writeJSON prints the ValidateResponse on one line, with "file" and "line" added.
func (r report) writeJSON(out io.Writer) error {
	answer, err := protojson.Marshal(r.answer)
	if err != nil {
		return err
	}
	object := map[string]any{"file": r.file, "line": r.line}
	// A second encoding also undoes the spacing that protojson varies on purpose.
	if err := json.Unmarshal(answer, &object); err != nil {
		return err
	}
	text, err := json.Marshal(object)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(out, escapeUnprintable(string(text)))
	return err
}

// escapeUnprintable covers what JSON lets through and a terminal acts on, such
// as C1 controls and changes of writing direction. In compact JSON those occur
// only inside strings.
func escapeUnprintable(text string) string {
	var escaped strings.Builder
	for _, character := range text {
		if strconv.IsPrint(character) {
			escaped.WriteRune(character)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, character) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}
