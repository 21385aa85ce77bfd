// Package reload loads a set of files again when one of them changes.
package reload

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"time"
)

// interval is how often the files are looked at. Asking for each file by its name
// sees a swapped symlink at any depth, and works on any file system.
const interval = 200 * time.Millisecond

// attempts is how often one reload starts over because a file changed under it.
const attempts = 3

// FileSet is something that is made from files, all or nothing.
type FileSet struct {
	// Load reads every file through read. It must change nothing if it fails.
	Load func(read func(path string) ([]byte, error)) error
	// loaded has each file as it was just before the last Load read it; nil if absent.
	loaded map[string]fs.FileInfo
}

// Reload loads the unit, and notes which files to watch. After a failure those of
// the last attempt stay watched too.
func (s *FileSet) Reload() (err error) {
	earlier := look(s.loaded)
	for range attempts {
		var torn bool
		if torn, err = s.attempt(); !torn {
			break
		}
	}
	if err != nil {
		maps.Copy(earlier, s.loaded)
		s.loaded = earlier
	}
	return err
}

// attempt fails a read if any file has changed since the first, since files from both
// sides of a swap may together allow what neither version does.
func (s *FileSet) attempt() (torn bool, err error) {
	s.loaded = map[string]fs.FileInfo{}
	err = s.Load(func(path string) ([]byte, error) {
		if _, again := s.loaded[path]; !again {
			s.loaded[path], _ = os.Stat(path)
		}
		data, err := os.ReadFile(path)
		if torn = torn || !maps.EqualFunc(look(s.loaded), s.loaded, same); torn {
			return nil, errors.New("the files changed while they were being read")
		}
		return data, err
	})
	return torn, err
}

// Watch reloads on each signal and each change, and reports how it went, until ctx
// ends. It waits for a file to stay the same for one interval, as it may be half written.
func (s *FileSet) Watch(ctx context.Context, signals <-chan os.Signal, report func(error)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for last := s.loaded; ; {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			report(s.Reload())
		case <-ticker.C:
			now := look(s.loaded)
			if !maps.EqualFunc(now, s.loaded, same) && maps.EqualFunc(now, last, same) {
				report(s.Reload())
			}
			last = now
		}
	}
}

func look(files map[string]fs.FileInfo) map[string]fs.FileInfo {
	now := make(map[string]fs.FileInfo, len(files))
	for path := range files {
		now[path], _ = os.Stat(path)
	}
	return now
}

// same takes a pipe, which can be read only once, never to change.
func same(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.Mode() == b.Mode() && (!a.Mode().IsRegular() || os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()))
}
