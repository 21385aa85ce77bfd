package jsonrpc

import (
	"iter"
	"sort"
	"unicode/utf8"
)

const replacementCharacter = "\uFFFD"

// badSequences yields the start and end of each stretch of data that becomes one U+FFFD:
// a stray byte, or a character that is cut short. JavaScript and Python count the same way.
func badSequences(data []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start := 0; start < len(data); {
			r, size := utf8.DecodeRune(data[start:])
			end := start + size
			if r == utf8.RuneError && size == 1 {
				for end < len(data) && !utf8.FullRune(data[start:end+1]) {
					end++
				}
				if !yield(start, end) {
					return
				}
			}
			start = end
		}
	}
}

// RepairedSize returns the length of what RepairUTF8 returns.
func RepairedSize(data []byte) int {
	size := len(data)
	for start, end := range badSequences(data) {
		size += len(replacementCharacter) - (end - start)
	}
	return size
}

// RepairUTF8 returns a copy of data with U+FFFD in place of what is not UTF-8. No ASCII
// byte is lost, so every quote, backslash and bracket stays.
func RepairUTF8(data []byte) []byte {
	out := make([]byte, 0, RepairedSize(data))
	copied := 0
	for start, end := range badSequences(data) {
		out = append(out, data[copied:start]...)
		out = append(out, replacementCharacter...)
		copied = end
	}
	return append(out, data[copied:]...)
}

// RepairedOnlyPayloads reports whether each repair lies inside params, result or error.
// The last scan must have found messages, and nothing else, in RepairUTF8(original).
func (s *Scanner) RepairedOnlyPayloads(original []byte) bool {
	growth := 0
	for start, end := range badSequences(original) {
		if !s.inPayload(int32(start + growth)) {
			return false
		}
		growth += len(replacementCharacter) - (end - start)
	}
	return true
}

func (s *Scanner) inPayload(offset int32) bool {
	i := sort.Search(len(s.Messages)-1, func(i int) bool { return offset < s.Messages[i].whole.end })
	for _, field := range [...]Field{FieldParams, FieldResult, FieldError} {
		if value := s.Messages[i].fields[field]; value.start <= offset && offset < value.end {
			return true
		}
	}
	return false
}
