package response

import (
	"encoding/json"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// This file sees to it that a request whose answer is lost fails, and does not hang.

// maxCause is the largest error of the server's that is quoted in one of ours.
const maxCause = 64 << 10

// drop lets nothing of a frame out.
func (g *Guard) drop(f *frame, fault *finding.Finding) {
	if g.violate(fault); g.framing == asBody {
		g.broken = fault
	}
	event := f.event
	g.sniff(f.data, g.loser(fault, &event))
	*f.raw = (*f.raw)[:0]
}

// loser returns what to do with each message that a dropped frame shows: keep its
// place in the queue for an error, in case no valid answer comes.
func (g *Guard) loser(fault *finding.Finding, event *eventFields) func(glimpse) {
	var doomed map[*entry]bool
	return func(seen glimpse) {
		if seen.id == "" || !seen.answers() && (seen.call || seen.quoted) || g.temper == lenient {
			return
		}
		e := g.ledger.find(seen.id)
		if e == nil && g.ledger.open && seen.outcome {
			e, _ = g.ledger.admit(seen.id, true)
		}
		if e == nil || !e.awaited() || doomed[e] || !e.owed && !g.owed {
			return
		}
		if doomed == nil {
			doomed = make(map[*entry]bool)
		}
		doomed[e] = true
		g.enqueue(item{event: event, lost: e, cause: fault})
	}
}

// orphan is an error with no id, which may have been meant for the one request that waits.
type orphan struct {
	suspect  *entry
	cause    json.RawMessage
	deadline time.Time
}

func (g *Guard) dropOrphan(cause jsonrpc.Value) {
	g.note("The server sent an error with no id, which answers no request and is dropped.")
	if g.ledger.waiting != 1 || !g.owed || g.window.orphan != nil && g.window.orphan.suspect.awaited() {
		return
	}
	g.window.orphan = &orphan{suspect: g.ledger.unanswered()[0]}
	if len(cause) <= maxCause {
		g.window.orphan.cause = json.RawMessage(cause)
	}
}

// fail settles an entry, and returns the error that answers it.
func (g *Guard) fail(e *entry, why *finding.Finding) string {
	g.ledger.move(e, settled)
	g.summary.Failed++
	g.lastFailure = string(why.Failure(e.id))
	return g.lastFailure
}

// failMissing is fail for a request that the server gave no usable answer. cause may be nil.
func (g *Guard) failMissing(e *entry, cause *finding.Finding) string {
	why := finding.New(finding.MissingResponse, "The server's response ended with this request unanswered.")
	if cause != nil {
		why = finding.New(finding.MissingResponse, "The server's answer could not be delivered. %s", cause)
	} else if o := g.window.orphan; o != nil && o.suspect == e {
		why = finding.New(finding.MissingResponse, "The server sent an error with no id, and no answer to this request.")
		why.ServerError = o.cause
	}
	g.violate(why.For(e.id))
	return g.fail(e, why)
}

// failUnanswered returns an error for each request that is still owed one at the end.
func (g *Guard) failUnanswered() (failures []string) {
	unanswered := g.ledger.unanswered()
	if g.condemned != nil {
		if len(unanswered) == 1 {
			g.condemned.For(unanswered[0].id)
		}
		g.violate(g.condemned)
	}
	for _, e := range unanswered {
		suspected := g.window.orphan != nil && g.window.orphan.suspect == e
		switch {
		case e.owed && g.condemned != nil:
			failures = append(failures, g.fail(e, g.condemned))
		case e.owed && !g.resumable(), suspected:
			failures = append(failures, g.failMissing(e, g.broken))
		}
	}
	return failures
}

// abandon ends the response at a fault after which nothing more can be read.
func (g *Guard) abandon(fault *finding.Finding) {
	if g.finished {
		return
	}
	g.broken = fault
	g.framer.abandon()
	g.finish()
}
