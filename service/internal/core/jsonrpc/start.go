package jsonrpc

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// IDAtStart returns the canonical id of a message of which only the start is at hand. It
// returns "" for a batch, and unless the start shows exactly one id, whole and valid.
func IDAtStart(start []byte, limit int) (id string) {
	start = bytes.TrimPrefix(start, []byte(ByteOrderMark))
	// The decoder reads a bytes.Buffer in place.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(start), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if open, err := decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return ""
	}
	for {
		token, err := decoder.ReadToken()
		if err != nil || token.Kind() != '"' {
			return id
		}
		name := token.String()
		if name != "id" && !LooksLike(name, "id") {
			if decoder.SkipValue() != nil {
				return id
			}
			continue
		}
		if id != "" || name != "id" {
			return ""
		}
		value, err := decoder.ReadValue()
		mayGoOn := value.Kind() == '0' && decoder.InputOffset() == int64(len(start))
		if err != nil || mayGoOn {
			return ""
		}
		id, _ = ParseID(string(value), limit)
		if id == "" {
			return ""
		}
	}
}
