package jsonrpc

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"
	"unsafe"
)

// The skip functions take the offset of a token's first byte and return the
// offset after it. On bad input they return the complement of the offset at
// fault, which is negative.

const everyByte = 0x0101010101010101

// byteMasks repeat one byte across a word. They are variables
// so that each is an operand in memory: a 64-bit constant
// costs an instruction and a register at every use.
var byteMasks = struct{ ones, twos, pastSpace, backslash, high uint64 }{
	everyByte, everyByte * 0x02, everyByte * 0x21, everyByte * '\\', everyByte * 0x80,
}

// stopMask sets the high bit of the first byte of word that ends a run of plain
// string content: a quote, a backslash, a control byte or a byte of a multi-byte
// character. Bits above the first are noise.
func stopMask(word uint64) uint64 {
	// XOR with 2 moves the quote to 0x20, next to the control bytes, so one
	// subtraction borrows for both. Every byte from 0x80 up keeps its high bit in
	// at least one of the two terms.
	return (((word ^ byteMasks.twos) - byteMasks.pastSpace) | ((word ^ byteMasks.backslash) - byteMasks.ones)) & byteMasks.high
}

// wordAt returns the eight bytes at i, which the caller has checked are there.
func wordAt(data string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(data)), i))[:])
}

// longRun is the length of plain content after which wider steps are likely to pay.
const longRun = 128

// skipPlain steps over plain string content a word at a time. It leaves the last
// few bytes of data to the caller.
func skipPlain(data string, i int) int {
	wideStepsFrom := i + longRun
	for i+8 <= len(data) {
		if mask := stopMask(wordAt(data, i)); mask != 0 {
			return i + bits.TrailingZeros64(mask)>>3
		}
		i += 8
		if i == wideStepsFrom {
			for i+32 <= len(data) && stopMask(wordAt(data, i))|stopMask(wordAt(data, i+8))|stopMask(wordAt(data, i+16))|stopMask(wordAt(data, i+24)) == 0 {
				i += 32
			}
		}
	}
	return i
}

// skipString starts anywhere between two characters of a string. It also reports
// whether it met an escape.
func skipString(data string, i int) (end int, escaped bool) {
	for {
		i = skipPlain(data, i)
		if i >= len(data) {
			return ^len(data), escaped
		}
		switch c := data[i]; {
		case c == '"':
			return i + 1, escaped
		case c == '\\':
			escaped = true
			switch {
			case i+1 < len(data) && classes[data[i+1]]&shortEscape != 0:
				i += 2
			case isUnicodeEscape(data[i:]):
				i += len(`\u0000`)
			default:
				return ^i, escaped
			}
		case c >= utf8.RuneSelf:
			for i < len(data) && data[i] >= utf8.RuneSelf {
				_, size := utf8.DecodeRuneInString(data[i:])
				if size == 1 {
					return ^i, escaped
				}
				i += size
			}
		case c < ' ':
			return ^i, escaped
		default:
			i++
		}
	}
}

func isUnicodeEscape(data string) bool {
	return len(data) >= 6 && data[1] == 'u' &&
		classes[data[2]]&classes[data[3]]&classes[data[4]]&classes[data[5]]&hexDigit != 0
}

func skipNumber(data string, i int) int {
	if i < len(data) && data[i] == '-' {
		i++
	}
	if i < len(data) && data[i] == '0' {
		i++
	} else if i = skipDigits(data, i); i < 0 {
		return i
	}
	if i < len(data) && data[i] == '.' {
		if i = skipDigits(data, i+1); i < 0 {
			return i
		}
	}
	if i < len(data) && data[i]|0x20 == 'e' {
		i++
		if i < len(data) && (data[i] == '+' || data[i] == '-') {
			i++
		}
		return skipDigits(data, i)
	}
	return i
}

func skipDigits(data string, start int) int {
	i := start
	for uint(i) < uint(len(data)) && data[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}

func skipLiteral(data string, i int, literal string) int {
	if end := i + len(literal); end <= len(data) && data[i:end] == literal {
		return end
	}
	return ^i
}

// peek returns the first byte from i on that is not white space, and its offset.
// At the end of data the byte is zero, which is valid nowhere.
func peek(data string, i int) (byte, int) {
	for ; uint(i) < uint(len(data)); i++ {
		if c := data[i]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c, i
		}
	}
	return 0, i
}

// skipContainer finds the end of an object or array by counting brackets alone.
func skipContainer(data string, i int) int {
	for depth := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			end, _ := skipString(data, i+1)
			if end < 0 {
				return end
			}
			i = end - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return ^i
}

// Byte classes.
const (
	shortEscape = 1 << iota
	hexDigit
)

var classes = func() (table [256]uint8) {
	for class, members := range map[uint8]string{
		shortEscape: `"\/bfnrt`,
		hexDigit:    "0123456789abcdefABCDEF",
	} {
		for _, c := range []byte(members) {
			table[c] |= class
		}
	}
	return table
}()
