package header

import (
	"testing"
	"unicode/utf8"
)

func TestEncode(t *testing.T) {
	for text, want := range map[string]string{
		"us-west1":           "us-west1",
		"a, b\tc":            "a, b\tc",
		"=?BASE64?eA==?=":    "=?BASE64?eA==?=",
		"":                   "=?base64??=",
		" x":                 "=?base64?IHg=?=",
		"x\n":                "=?base64?eAo=?=",
		"\x7f":               "=?base64?fw==?=",
		"é":                  "=?base64?w6k=?=",
		"=?base64?=":         "=?base64?PT9iYXNlNjQ/PQ==?=",
		"=?base64?literal?=": "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?=",
	} {
		if got := Encode(text); got != want {
			t.Errorf("Encode(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestDecodeRefuses(t *testing.T) {
	for _, value := range []string{"=?base64?eA?=", "=?base64?e A==?=", "=?base64?e\nA==?=", "=?base64?/w==?=", "=?base64?-_-_?=", "=?base64?=", "é"} {
		if text, ok := Decode(value); ok {
			t.Errorf("Decode(%q) = %q", value, text)
		}
	}
}

func FuzzSentinel(f *testing.F) {
	for _, seed := range []string{"", "purge", "=?base64?cHVyZ2U=?=", "=?base64?=", " é\r\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if decoded, ok := Decode(text); ok && !utf8.ValidString(decoded) {
			t.Fatalf("%q decodes to bytes that are not UTF-8", text)
		}
		if !utf8.ValidString(text) {
			return
		}
		encoded := Encode(text)
		if decoded, ok := Decode(encoded); !ok || decoded != text || !Carries(encoded) {
			t.Fatalf("%q is spelt %q, which reads as %q", text, encoded, decoded)
		}
	})
}
