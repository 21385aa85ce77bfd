package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// CheckProfile is for a command that has one profile, and should not start without it.
func (e *Engine) CheckProfile(name string) error {
	name = cmp.Or(name, DefaultProfile)
	profiles := *e.profiles.Load()
	if profiles[name] == nil {
		return fmt.Errorf("--profile: there is no profile %q; the configuration has %q", name, slices.Sorted(maps.Keys(profiles)))
	}
	return nil
}
