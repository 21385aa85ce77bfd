package reload

import (
	"os"
	"path/filepath"
	"strconv"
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
	unit := FileSet{Load: func(read func(string) ([]byte, error)) (func(), error) {
		a, err := read(first)
		if err != nil {
			return nil, err
		}
		if string(a) == "old" {
			put("newer")
		}
		b, err := read(second)
		return func() { loaded += string(a) + " " + string(b) }, err
	}}
	if err := unit.Reload(); err != nil || loaded != "newer newer" {
		t.Errorf("loaded %q (%v), want the newer of both", loaded, err)
	}
}

// Each look at a file allocates, so allocations count the work.
func TestLoadingIsLinearInFiles(t *testing.T) {
	directory := t.TempDir()
	allocations := func(files int) float64 {
		unit := FileSet{Load: func(read func(string) ([]byte, error)) (func(), error) {
			for i := range files {
				_, _ = read(filepath.Join(directory, strconv.Itoa(i))) // An absent file is watched too.
			}
			return func() {}, nil
		}}
		return testing.AllocsPerRun(1, func() {
			if err := unit.Reload(); err != nil {
				t.Fatal(err)
			}
		})
	}
	if ratio := allocations(1000) / allocations(100); ratio > 12 {
		t.Errorf("ten times the files took %.0f times the work", ratio)
	}
}
