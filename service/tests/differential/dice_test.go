package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf16"
)

const byteOrderMark = "\ufeff"

// dice makes the choices that requests and responses share.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// mostly returns usual, but one time in n one of odd.
func (d dice) mostly(n int, usual string, odd ...string) string {
	if d.oneIn(n) {
		return pick(d, odd...)
	}
	return usual
}

// quote writes a JSON string, sometimes with escapes that it does not need.
func (d dice) quote(text string) string {
	var out strings.Builder
	needless := d.oneIn(8)
	for _, r := range text {
		switch {
		case r < ' ', r == '"', r == '\\', needless && d.oneIn(3):
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, pick(d, `\u%04x`, `\u%04X`), unit)
			}
		case needless && r == '/':
			out.WriteString(`\/`)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

// lookAlike returns a name that some reader may take for the given one.
func (d dice) lookAlike(name string) string {
	at := d.IntN(len(name))
	return pick(d, name, name, strings.ToUpper(name), name[:at]+strings.ToUpper(name[at:at+1])+name[at+1:],
		strings.NewReplacer("s", "\u017f", "k", "\u212a").Replace(name),
		strings.NewReplacer("i", pick(d, "\u0130", "\u0131"), "I", "\u0131").Replace(name),
		name+"\x00", name+"\x00x", name+" ", " "+name, byteOrderMark+name, name[:at]+pick(d, "_", "-", "\u00ad")+name[at:])
}

// member is a name with its value, and a rival value for a second member like it.
type member struct{ name, value, rival string }

// object leaves out the members that have no value. It spoils one member in n.
func (d dice) object(n int, members ...member) string {
	var texts []string
	add := func(name, value string) {
		texts = append(texts, d.quote(name)+d.mostly(30, ":", " : ", ":\t")+value)
	}
	for _, m := range members {
		switch {
		case d.oneIn(n):
			if add(d.lookAlike(m.name), d.mostly(6, m.rival, "null")); m.value != "" && !d.oneIn(4) {
				add(m.name, m.value)
			}
		case m.value != "":
			add(m.name, m.value)
		}
	}
	d.Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
	return "{" + strings.Join(texts, ",") + "}"
}

var splinters = []string{
	"\x00", "\r", "\n", "\r\n", "\n\n", "\t", " ", "\v", "\f", "\x1c", "\u0085", "\u00a0", "\u2028", byteOrderMark,
	"\xff", "\xc0\xa2", "\xe2\x80", "\xed\xa0\x80", `\`, `"`, `\u0000`, `\ud800`, `\udc00`, `\ud83d\ude00`,
	",", ":", "{", "}", "[", "]", "/**/", "0", "-", ".0", "e1", "NaN",
}

// damage makes a few edits that know nothing of the grammar.
func (d dice) damage(text string) []byte {
	data := []byte(text)
	for edits := 1 + d.IntN(3); edits > 0 && len(data) > 0; edits-- {
		from := d.IntN(len(data))
		to := from + 1 + d.IntN(len(data)-from)
		switch d.IntN(8) {
		case 0:
			data[from] ^= 1 << d.IntN(8)
		case 1:
			data = slices.Delete(data, from, pick(d, from+1, to))
		case 2:
			data = slices.Insert(data, d.IntN(len(data)), slices.Clone(data[from:to])...)
		case 3:
			data = data[:to]
		default:
			data = slices.Insert(data, from, []byte(pick(d, splinters...))...)
		}
	}
	return data
}
