package config

import (
	"strings"
	"testing"
)

func TestATabIsKeptOrRefused(t *testing.T) {
	for text, want := range map[string]string{
		"k: 'a\tb'":          "a\tb",
		"k: \"a\tb\"":        "a\tb",
		"k: |-\n  a\tb\n":    "a\tb",
		"k: >-\n  a\tb\n":    "a\tb",
		"k:\ta\t\nj: b":      "a",
		"k: a\t# b\tc\n":     "a",
		"# b\tc\nk: [a,\tb]": "[",
	} {
		root, err := parseYAML([]byte(text))
		if err != nil || root.pairs[0].value.text != want {
			t.Errorf("%q: got %+v, %v, want %q", text, root, err, want)
		}
	}
	for _, text := range []string{
		"k: name == \"a\tb\"", "k: a \t b", "k: 1\t2", "k: nu\tll", "k: [a\tb]", "{k: a\tb}", "a\tb: c", "k: a\n  b\tc", "k: 'a\t\n  b'",
	} {
		if _, err := parseYAML([]byte(text)); err == nil || !strings.Contains(err.Error(), "tab") {
			t.Errorf("%q: got %v, want an error about the tab", text, err)
		}
	}
}
