package jsonrpc

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func FuzzParts(f *testing.F) {
	for _, seed := range []string{
		`{}`, `[ ]`, `[1,-2.5e3 ,true,null,"]\"\\"]`, "{ \"a\" :\t[{\"}\":[]}] ,\r\n\"\\u0062\":0}", `{"":"","\ud83d\ude00":{},"\ud800":1}`,
	} {
		f.Add(seed)
	}
	loose := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	f.Fuzz(func(t *testing.T, text string) {
		value := Value(strings.TrimSpace(strings.ToValidUTF8(text, "")))
		if !value.IsObject() && !value.IsArray() || !jsontext.Value(value).IsValid(loose...) {
			return
		}
		var got, want [][2]string
		// The text is valid, so the decoder cannot fail.
		oracle := jsontext.NewDecoder(strings.NewReader(string(value)), loose...)
		for _, _ = oracle.ReadToken(); oracle.PeekKind() != '}' && oracle.PeekKind() != ']'; {
			var name string
			if value.IsObject() {
				token, _ := oracle.ReadToken()
				name = token.String()
			}
			part, _ := oracle.ReadValue()
			want = append(want, [2]string{name, string(part)})
		}
		for name, part := range value.Parts() {
			got = append(got, [2]string{name, string(part)})
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has the parts %q, want %q", value, got, want)
		}
	})
}
