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

// pollInterval is how often the files are checked. Asking for each file by its name
// sees a swapped symlink at any depth, and works on any file system.
const pollInterval = 200 * time.Millisecond

// maxAttempts is how often one reload starts over because a file changed under it.
const maxAttempts = 3

// FileSet is a group of files that are loaded together, all or nothing.
type FileSet struct {
	// Load reads every file through read. It changes nothing: apply puts what it read to use.
	Load func(read func(path string) ([]byte, error)) (apply func(), err error)
	// loaded has each file as it was just before the last Load read it; nil if absent.
	loaded map[string]fs.FileInfo
}

// Reload loads the files, and notes which files to watch. After a failure those of
// the last attempt stay watched too.
func (s *FileSet) Reload() (err error) {
	earlier := statAll(s.loaded)
	for range maxAttempts {
		var changedMidway bool
		changedMidway, err = s.attempt()
		if !changedMidway {
			break
		}
	}
	if err != nil {
		maps.Copy(earlier, s.loaded)
		s.loaded = earlier
	}
	return err
}

// attempt applies nothing if a file has changed since it was read, since files from both
// sides of a swap may together allow what neither version does.
func (s *FileSet) attempt() (changedMidway bool, err error) {
	s.loaded = map[string]fs.FileInfo{}
	apply, err := s.Load(func(path string) ([]byte, error) {
		if _, again := s.loaded[path]; !again {
			s.loaded[path], _ = os.Stat(path)
		}
		return os.ReadFile(path)
	})
	if !maps.EqualFunc(statAll(s.loaded), s.loaded, unchanged) {
		return true, errors.New("the files changed while they were being read")
	}
	if err == nil {
		apply()
	}
	return false, err
}

// Watch reloads on each signal and each change, and reports how it went, until ctx
// ends. It waits for a file to stay the same for one pollInterval, as it may be half written.
func (s *FileSet) Watch(ctx context.Context, signals <-chan os.Signal, report func(error)) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	last := s.loaded
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
			report(s.Reload())
		case <-ticker.C:
			now := statAll(s.loaded)
			if !maps.EqualFunc(now, s.loaded, unchanged) && maps.EqualFunc(now, last, unchanged) {
				report(s.Reload())
			}
			last = now
		}
	}
}

func statAll(files map[string]fs.FileInfo) map[string]fs.FileInfo {
	now := make(map[string]fs.FileInfo, len(files))
	for path := range files {
		now[path], _ = os.Stat(path)
	}
	return now
}

// unchanged reports whether a and b show one version of a file. A pipe can be read
// only once, so it always counts as unchanged.
func unchanged(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return a.Mode() == b.Mode() && (!a.Mode().IsRegular() || os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()))
}
