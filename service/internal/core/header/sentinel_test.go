package header

import "testing"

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
