package jsonrpc

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is the text of one well-formed JSON value. Empty means absent.
type Value string

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return v != "" && v[0] == '"' }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v != "" && v[0] == '{' }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v != "" && v[0] == '[' }

// IsNumber reports whether the value is a number.
func (v Value) IsNumber() bool { return v != "" && (v[0] == '-' || v[0]-'0' <= 9) }

// IsNil reports whether the value is absent or null.
func (v Value) IsNil() bool { return v == "" || v == "null" }

// IsNullOrEmptyArray reports whether the value is null or [], which some clients write for {}.
func (v Value) IsNullOrEmptyArray() bool {
	return v == "null" || v.IsArray() && strings.TrimSpace(string(v[1:])) == "]"
}

// Text returns the content of a string. It fails on any other value, and on an
// unpaired surrogate escape, which readers decode differently.
func (v Value) Text() (text string, ok bool) {
	if !v.IsString() {
		return "", false
	}
	if strings.IndexByte(string(v), '\\') < 0 {
		return string(v[1 : len(v)-1]), true
	}
	decoded, err := jsontext.AppendUnquote(nil, string(v))
	return string(decoded), err == nil
}

// Number returns text as a value if it is exactly one JSON number, and else the absent value.
func Number(text string) Value {
	if text == "" || skipNumber(text, 0) != len(text) {
		return ""
	}
	return Value(text)
}

// Integer returns a number's exact value in plain decimal, and the length of that
// text. The length is zero if the value is not a whole number. If it is over
// limit the text is left empty, since 1e999999999 is short to send and long to spell.
func (v Value) Integer(limit int) (decimal string, length int) {
	if !v.IsNumber() {
		return "", 0
	}
	sign, digits, zeros := v.Decompose()
	if digits == "" {
		return "0", 1
	}
	length = len(sign) + len(digits) + zeros
	switch {
	case zeros < 0:
		return "", 0
	case length > limit:
		return "", length
	case length == len(v) && allDigits(v[len(sign):]):
		return string(v), length
	}
	return sign + digits + strings.Repeat("0", zeros), length
}

// IsWhole reports whether the value is a whole number, however it is spelt. It does not allocate.
func (v Value) IsWhole() bool {
	if !v.IsNumber() {
		return false
	}
	digits, exponent := string(v), int64(0)
	if e := strings.IndexAny(digits, "eE"); e >= 0 {
		exponent, _ = strconv.ParseInt(digits[e+1:], 10, 40)
		digits = digits[:e]
	}
	whole, fraction, _ := strings.Cut(digits, ".")
	if fraction = strings.TrimRight(fraction, "0"); fraction != "" {
		return exponent >= int64(len(fraction))
	}
	significant := strings.TrimRight(whole, "-0")
	return significant == "" || exponent >= int64(len(significant)-len(whole))
}

// Decompose returns a number as its significant digits times ten to the power of zeros.
func (v Value) Decompose() (sign, digits string, zeros int) {
	digits = string(v)
	if digits[0] == '-' {
		sign, digits = "-", digits[1:]
	}
	if allDigits(Value(digits)) {
		return sign, strings.TrimPrefix(digits, "0"), 0
	}
	if e := strings.IndexAny(digits, "eE"); e >= 0 {
		// Out of range, ParseInt returns the nearest value, which is as good here.
		exponent, _ := strconv.ParseInt(digits[e+1:], 10, 40)
		digits, zeros = digits[:e], int(exponent)
	}
	whole, fraction, _ := strings.Cut(digits, ".")
	all := strings.TrimLeft(whole+fraction, "0")
	digits = strings.TrimRight(all, "0")
	return sign, digits, zeros - len(fraction) + len(all) - len(digits)
}

func allDigits(v Value) bool {
	for i := range len(v) {
		if v[i]-'0' > 9 {
			return false
		}
	}
	return true
}
