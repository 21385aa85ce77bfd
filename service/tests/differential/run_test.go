// Package differential compares our reading of generated traffic with that of the
// parsers that servers and clients really use.
package differential

import (
	"flag"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

var (
	inputs = flag.Int("inputs", 3000, "how many inputs each test generates")
	seed   = flag.Uint64("seed", 1, "which inputs they are")
)

const (
	batchSize = 500
	// controls is how many inputs are also read unchecked, which more than doubles their cost.
	controls = 10_000
	// mostFaults keeps one kind of fault from filling the log.
	mostFaults = 10
)

// run counts what one test has seen.
type run struct {
	*testing.T
	counts map[string]int
	faults int
}

func begin(t *testing.T) *run {
	r := &run{T: t, counts: map[string]int{}}
	t.Cleanup(func() {
		for _, name := range slices.Sorted(maps.Keys(r.counts)) {
			t.Logf("%8d %s", r.counts[name], name)
		}
		t.Logf("%8d faults, with seed %d", r.faults, *seed)
	})
	return r
}

// batches gives each input dice of its own, so that it depends on the seed and its number alone.
func batches[T any](r *run, generate func(dice) T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for done := 0; done < *inputs; {
			batch := make([]T, min(batchSize, *inputs-done))
			for i := range batch {
				batch[i] = generate(dice{rand.New(rand.NewPCG(*seed, uint64(done)))})
				done++
			}
			if r.counts["inputs"] = done; !yield(batch) {
				return
			}
		}
	}
}

func (r *run) count(name string, happened bool) {
	if happened {
		r.counts[name]++
	}
}

func (r *run) fault(format string, arguments ...any) {
	r.Helper()
	if r.faults++; r.faults == mostFaults {
		r.Fatalf(format, arguments...)
	}
	r.Errorf(format, arguments...)
}

// atLeast fails a run that proves too little.
func (r *run) atLeast(least int, format string, arguments ...any) {
	r.Helper()
	if name := fmt.Sprintf(format, arguments...); r.counts[name] < least {
		r.Errorf("%s: want at least %d, got %d", name, least, r.counts[name])
	}
}
