package reload

import (
	"os"
	"path/filepath"
	"testing"
)

func TestASwapBetweenTwoReadsIsNeverLoaded(t *testing.T) {
	directory := t.TempDir()
	first, second := filepath.Join(directory, "first"), filepath.Join(directory, "second")
	put := func(text string) {
		for _, path := range []string{first, second} {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	put("old")
	var loaded string
	unit := FileSet{Load: func(read func(string) ([]byte, error)) error {
		a, err := read(first)
		if err != nil {
			return err
		}
		if string(a) == "old" {
			put("newer")
		}
		b, err := read(second)
		if err == nil {
			loaded += string(a) + " " + string(b)
		}
		return err
	}}
	if err := unit.Reload(); err != nil || loaded != "newer newer" {
		t.Errorf("loaded %q (%v), want the newer of both", loaded, err)
	}
}
