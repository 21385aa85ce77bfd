package jsonrpc

import (
	"iter"
	"strings"
	"unicode"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// Parts yields the members of an object, or the elements of an array with no names.
// It decodes only the names.
func (v Value) Parts() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		text := string(v)
		for c, i := peek(text, 1); c != '}' && c != ']' && c != 0; {
			var name string
			if v.IsObject() {
				end, _ := skipString(text, i+1)
				name = Value(text[i:end]).LooseText()
				_, colon := peek(text, end)
				_, i = peek(text, colon+1)
			}
			end := skipValue(text, i)
			if !yield(name, Value(text[i:end])) {
				return
			}
			c, i = peek(text, end)
			if c == ',' {
				c, i = peek(text, i+1)
			}
		}
	}
}

// Member returns the first member of that name. It is empty if there is none, or if the
// value is not an object.
func (v Value) Member(want string) Value {
	if !v.IsObject() {
		return ""
	}
	for name, member := range v.Parts() {
		if name == want {
			return member
		}
	}
	return ""
}

// Offset returns where a part begins in the value. The part must have been cut from it, as by Parts.
func (v Value) Offset(part Value) int {
	return int(uintptr(unsafe.Pointer(unsafe.StringData(string(part)))) - uintptr(unsafe.Pointer(unsafe.StringData(string(v)))))
}

// skipValue returns the end of the value at i, which must be well-formed and inside a container.
func skipValue(text string, i int) (end int) {
	switch text[i] {
	case '"':
		end, _ = skipString(text, i+1)
		return end
	case '{', '[':
		return skipContainer(text, i)
	default:
		return i + strings.IndexAny(text[i:], ",]} \t\r\n")
	}
}

// LooseText is Text with U+FFFD in place of an unpaired surrogate.
func (v Value) LooseText() string {
	if text, ok := v.Text(); ok {
		return text
	}
	decoded, _ := jsontext.AppendUnquote(nil, string(v))
	return string(decoded)
}

// Fold returns one text for a name and all of its look-alikes.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		least := r
		for next := unicode.SimpleFold(r); next != r; next = unicode.SimpleFold(next) {
			least = min(least, next)
		}
		return least
	}, strings.TrimRight(name, "\x00"))
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "")

// LooseName returns one text for an argument's name and all that differ from it by case, _ or -.
func LooseName(name string) string { return Fold(withoutSeparators.Replace(name)) }

// LooselyEqual reports whether two names have one LooseName. It seldom allocates if they do not.
func LooselyEqual(a, b string) bool {
	if a == b {
		return true
	}
	for {
		a, b = strings.TrimLeft(a, "_-"), strings.TrimLeft(b, "_-")
		if a == "" || b == "" || a[0] > '~' || b[0] > '~' || a[0] == 0 || b[0] == 0 {
			return strings.EqualFold(strings.TrimRight(withoutSeparators.Replace(a), "\x00"), strings.TrimRight(withoutSeparators.Replace(b), "\x00"))
		}
		if !strings.EqualFold(a[:1], b[:1]) {
			return false
		}
		a, b = a[1:], b[1:]
	}
}
