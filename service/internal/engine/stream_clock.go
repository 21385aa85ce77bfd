package engine

import (
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/budget"
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
)

// timedOutput keeps a clock that stands still while the output blocks, or the stream waits
// for memory. The server is not read then, so the wait would otherwise use up a settle window
// in which a second answer is already waiting.
type timedOutput struct {
	output  Output
	clock   Clock
	account *budget.Account
	blocked time.Duration
}

func (o *timedOutput) now() time.Time { return o.clock.Now().Add(-o.blocked - o.account.Queued()) }

func (o *timedOutput) beginSend() time.Time {
	o.account.Change(budget.Sending, 0)
	return o.now()
}

func (o *timedOutput) endSend(began time.Time) {
	o.blocked += o.now().Sub(began)
	o.account.Change(0, budget.Sending)
}

func (o *timedOutput) Release(data []byte) error {
	defer o.endSend(o.beginSend())
	defer o.account.Progress(len(data))
	return o.output.Release(data)
}

func (o *timedOutput) Violation(f *finding.Finding) error {
	defer o.endSend(o.beginSend())
	return o.output.Violation(f)
}

func (o *timedOutput) Note(f *finding.Finding) error {
	defer o.endSend(o.beginSend())
	return o.output.Note(f)
}

func (o *timedOutput) Pause(fed, settling bool) error {
	defer o.endSend(o.beginSend())
	return o.output.Pause(fed, settling)
}
