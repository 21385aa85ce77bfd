package header

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// The sentinel's grammar, written from the rules with none of the package's code.
var (
	printable = regexp.MustCompile(`^[\t -~]*$`)
	bare      = regexp.MustCompile(`^[!-~](?:[\t -~]*[!-~])?$`)
	wrapped   = regexp.MustCompile(`^=\?base64(?:\?.*)?\?=$`)
	padded    = regexp.MustCompile(`^=\?base64\?((?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)\?=$`)
)

func decodeByGrammar(value string) (text string, ok bool) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	parts := padded.FindStringSubmatch(value)
	if parts == nil {
		return value, printable.MatchString(value) && !wrapped.MatchString(value)
	}
	var decoded []byte
	var bits, count int
	for _, digit := range strings.TrimRight(parts[1], "=") {
		bits, count = bits<<6|strings.IndexRune(alphabet, digit), count+6
		if count >= 8 {
			count -= 8
			decoded = append(decoded, byte(bits>>count))
		}
	}
	return string(decoded), utf8.Valid(decoded)
}

func FuzzSentinel(f *testing.F) {
	for _, seed := range []string{"", "purge", "cHVyZ2U=", "eB==", "/w==", "eA==\t", "=?base64?cHVyZ2U=?=", "=?BASE64?eA==?=", "=?base64?=", " é\r\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		for _, value := range []string{input, "=?base64?" + input + "?="} {
			want, valid := decodeByGrammar(value)
			if got, ok := Decode(value); ok != valid || ok && got != want {
				t.Fatalf("Decode(%q) = %q, %t; want %q, %t", value, got, ok, want, valid)
			}
			if !utf8.ValidString(value) {
				continue
			}
			spelling := Encode(value)
			if read, ok := decodeByGrammar(spelling); !ok || read != value || !bare.MatchString(spelling) {
				t.Fatalf("%q is spelt %q, which reads as %q or does not survive a proxy", value, spelling, read)
			}
			if needless := bare.MatchString(value) && !wrapped.MatchString(value); needless && spelling != value {
				t.Fatalf("%q needs no Base64, yet is spelt %q", value, spelling)
			}
		}
	})
}
