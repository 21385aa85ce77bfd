package engine

import (
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
)

// timedOutput keeps a clock that stands still while the output blocks. The server is
// not read then, so a slow client would otherwise use up a settle window in which a
// second answer is already waiting.
type timedOutput struct {
	output  Output
	clock   Clock
	blocked time.Duration
}

func (o *timedOutput) now() time.Time { return o.clock.Now().Add(-o.blocked) }

func (o *timedOutput) discount(began time.Time) { o.blocked += o.clock.Now().Sub(began) }

func (o *timedOutput) Release(data []byte) error {
	defer o.discount(o.clock.Now())
	return o.output.Release(data)
}

func (o *timedOutput) Violation(f *finding.Finding) error {
	defer o.discount(o.clock.Now())
	return o.output.Violation(f)
}

func (o *timedOutput) Note(f *finding.Finding) error {
	defer o.discount(o.clock.Now())
	return o.output.Note(f)
}

func (o *timedOutput) Pause(fed, settling bool) error {
	defer o.discount(o.clock.Now())
	return o.output.Pause(fed, settling)
}
