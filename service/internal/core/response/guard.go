package response

import (
	"slices"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

// Guard judges one response. It starts no timer: call Tick when Deadline comes.
// It is not safe for concurrent use.
type Guard struct {
	deps   Deps
	limits mcp.Limits
	plan

	inflater *inflater
	framer   framer // nil when the body passes unread
	client   *lineReader
	ledger   ledger
	queue    queue
	window   window

	scanner   jsonrpc.Scanner
	envelopes []jsonrpc.Envelope
	// toldID and toldRetry mean that the client has had these SSE fields.
	toldID, toldRetry bool
	// finished means that the client's response is complete, whatever else comes.
	finished bool
	// broken is the fault after which nothing more could be read.
	broken *finding.Finding
	// lastFailure is the last error that was made in the server's place.
	lastFailure string
	held        int
	summary     Summary
	err         error
}

// framer cuts a stream into frames, and hands each to the guard.
type framer interface {
	write(data []byte)
	// partial reports whether a frame has begun and not ended.
	partial() bool
	// undecided reports whether silence could complete a frame, and idle lets it.
	undecided() bool
	idle()
	// end takes the end of the stream.
	end()
	// abandon forgets a frame that is partly read.
	abandon()
	// wrap returns messages as one frame.
	wrap(messages []string, event *eventFields) []byte
}

// New returns a guard that has not yet called its sink. Call Stop when done with it.
func New(rules *Rules, start Start, deps Deps) *Guard {
	g := &Guard{deps: deps, limits: rules.Limits, plan: makePlan(rules, start)}
	g.ledger.begin(g, start.Expectation)
	switch g.framing {
	case unread:
		return g
	case asBody:
		g.framer = &bodyFramer{guard: g}
	case asEvents:
		g.framer = &eventFramer{guard: g}
	case asLines:
		g.framer, g.client = newStdio(g)
	}
	if len(g.codings) > 0 {
		g.inflater = &inflater{guard: g}
	}
	return g
}

// Head says how to begin the response.
func (g *Guard) Head() Head { return g.head }

// HasHeaderFault reports whether the headers alone settle the answer, whatever the body.
func (g *Guard) HasHeaderFault() bool { return g.condemned != nil }

// Write takes the server's next bytes, cut anywhere.
func (g *Guard) Write(data []byte) error {
	if g.consume(data) {
		now := g.deps.Now()
		g.noteInput(now)
		g.advance(now)
	}
	return g.err
}

// consume reports whether the bytes went to the framer.
func (g *Guard) consume(data []byte) bool {
	switch {
	case g.err != nil || len(data) == 0:
		return false
	case g.framing == unread:
		g.release(data)
		return false
	case g.condemned != nil:
		g.finish()
		return false
	case g.inflater != nil:
		g.inflater.write(data)
	default:
		g.framer.write(data)
	}
	return true
}

// WriteClient takes the next bytes that a stdio client sent, cut anywhere.
func (g *Guard) WriteClient(data []byte) error {
	if g.err == nil && g.client != nil {
		g.client.write(data)
		g.client.idle() // none of it goes out, so CR need not be told from CRLF
	}
	return g.err
}

// CloseClient ends a stdio client's input. A last line with no line end counts as a line.
func (g *Guard) CloseClient() error {
	if g.err == nil && g.client != nil && g.client.partial() {
		g.client.endLine(lf)
	}
	return g.err
}

// AtRest reports whether a stream that is cut now has lost nothing: nothing is held, no
// frame is partly read, and no request is still owed an answer.
func (g *Guard) AtRest() bool {
	if g.framing == unread || g.finished {
		return true
	}
	if g.queue.length() > 0 || g.framer.partial() || g.client != nil && g.client.partial() {
		return false
	}
	return !slices.ContainsFunc(g.ledger.unanswered(), func(e *entry) bool { return e.owed })
}

// Tick lets out what has waited long enough.
func (g *Guard) Tick() error {
	switch {
	case g.err != nil || g.framing == unread:
	case g.condemned != nil:
		g.finish()
	default:
		g.advance(g.deps.Now())
	}
	return g.err
}

// Close takes the server's last bytes, which may be none, and settles every id.
func (g *Guard) Close(last []byte) (Summary, error) {
	if g.consume(last); g.err == nil && g.framing != unread {
		if g.inflater != nil {
			g.inflater.end()
		}
		g.finish()
	}
	return g.summary, g.err
}

// Stop gives back all that the guard holds, lets nothing more out, and returns the totals.
func (g *Guard) Stop() Summary {
	if g.inflater != nil {
		g.inflater.stop()
	}
	g.give(g.held)
	*g = Guard{summary: g.summary, err: errStopped}
	return g.summary
}

// finish completes the client's response.
func (g *Guard) finish() {
	if g.finished {
		return
	}
	g.finished = true
	if g.condemned == nil {
		g.framer.end()
	}
	if g.framing == asBody {
		g.releaseBody()
		return
	}
	for g.queue.length() > 0 {
		g.releaseFirst()
	}
	for _, failure := range g.failUnanswered() {
		g.release(g.framer.wrap([]string{failure}, nil))
	}
}

func (g *Guard) release(data []byte) {
	if g.err == nil && len(data) > 0 {
		g.err = g.deps.Sink.Release(data)
	}
}

func (g *Guard) violate(violation *finding.Finding) {
	g.inflater.setback()
	if g.summary.Violations++; g.err == nil {
		g.err = g.deps.Sink.Violation(violation)
	}
}

func (g *Guard) note(message string) {
	if g.inflater.setback(); g.err == nil && g.temper != lenient {
		g.err = g.deps.Sink.Note(finding.New(finding.Nonconforming, "%s", message))
	}
}
