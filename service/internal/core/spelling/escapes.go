package spelling

import (
	"strconv"
	"strings"
)

// Unescape decodes each well-formed percent escape, and leaves any other % as it is.
func Unescape(text string) string {
	return unescapeIf(text, func(byte) bool { return true })
}

// withoutNeedlessEscapes decodes the escapes of the characters that never need one.
func withoutNeedlessEscapes(text string) string { return unescapeIf(text, isUnreserved) }

func unescapeIf(text string, wanted func(byte) bool) string {
	if !strings.Contains(text, "%") {
		return text
	}
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) && isHex(text[i+1]) && isHex(text[i+2]) {
			escaped, _ := strconv.ParseUint(text[i+1:i+3], 16, 8)
			if wanted(byte(escaped)) {
				c = byte(escaped)
				i += 2
			}
		}
		decoded = append(decoded, c)
	}
	return string(decoded)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

func isLetter(c byte) bool { return isLower(c) || 'A' <= c && c <= 'Z' }

func isHex(c byte) bool { return isDigit(c) || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F' }

func isUnreserved(c byte) bool {
	return isLetter(c) || isDigit(c) || c == '-' || c == '.' || c == '_' || c == '~'
}

func allBytes(text string, wanted func(byte) bool) bool {
	for i := range len(text) {
		if !wanted(text[i]) {
			return false
		}
	}
	return true
}
