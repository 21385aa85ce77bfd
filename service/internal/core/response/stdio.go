package response

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

// lineReader frames one direction of stdio.
type lineReader struct {
	guard *Guard
	splitter
	raw []byte
	// whole takes each line, and leaves raw empty.
	whole func()
	// tooLarge is told of a line that cannot be kept, and says what to do with what
	// skimmer then finds in it.
	tooLarge func(*finding.Finding) func(glimpse)
	skimmer  *sniffer
}

func newStdio(g *Guard) (server, client *lineReader) {
	server, client = &lineReader{guard: g}, &lineReader{guard: g}
	server.whole = func() {
		g.judge(&frame{raw: &server.raw, data: server.raw})
	}
	server.tooLarge = func(fault *finding.Finding) func(glimpse) {
		g.violate(fault)
		return g.loser(fault, &eventFields{})
	}
	client.whole = func() {
		g.readClient(client.raw)
		client.raw = client.raw[:0]
	}
	client.tooLarge = func(*finding.Finding) func(glimpse) { return g.expectGlimpsed }
	return server, client
}

func (r *lineReader) write(data []byte) {
	r.split(data, r)
	r.guard.trim(&r.raw)
}

func (r *lineReader) text(piece []byte) {
	if r.skimmer == nil {
		fault := r.guard.extendFrame(&r.raw, piece)
		if fault == nil {
			return
		}
		r.skimmer = r.guard.newSniffer(r.tooLarge(fault))
		r.skimmer.write(r.raw)
		r.guard.discard(&r.raw)
	}
	r.skimmer.write(piece)
}

func (r *lineReader) endLine(terminator []byte) {
	if r.text(terminator); r.skimmer != nil {
		r.skimmer.end()
		r.skimmer = nil
	} else {
		r.whole()
	}
	if r != r.guard.client {
		r.guard.endFrame()
	}
}

func (r *lineReader) partial() bool { return len(r.raw) > 0 || r.skimmer != nil }

func (r *lineReader) idle() { r.decide(r) }

func (r *lineReader) end() {
	if r.idle(); r.partial() {
		r.guard.note("The last line has no line end.")
		r.endLine(lf)
	}
}

func (r *lineReader) abandon() { r.guard.discard(&r.raw) }

func (r *lineReader) wrap(messages []string, _ *eventFields) []byte {
	return append(joinMessages(messages, false), '\n')
}

// readClient notes the requests and cancellations in a client's line. The line is
// not judged: whatever a server may answer is made pending.
func (g *Guard) readClient(line []byte) {
	defer g.releaseScanner()
	if g.scan(bytes.TrimPrefix(line, []byte(jsonrpc.ByteOrderMark))) != nil {
		g.sniff(line, g.expectGlimpsed)
		return
	}
	for i := range g.scanner.Messages {
		message := &g.scanner.Messages[i]
		method, isCall := message.Get(jsonrpc.FieldMethod).Text()
		if id := message.ReadableID(g.limits.ID); isCall && id != "" {
			g.expect(mcp.Pending{ID: id, Method: method})
		} else if method == "notifications/cancelled" {
			g.cancel(message.Get(jsonrpc.FieldParams))
		}
	}
}

func (g *Guard) expectGlimpsed(seen glimpse) {
	if seen.call && seen.id != "" {
		g.expect(mcp.Pending{ID: seen.id})
	}
}

// expect fails a request at once if there is no room to track it.
func (g *Guard) expect(request mcp.Pending) {
	if _, full := g.ledger.admit(request.ID, isOwed(request)); full != nil {
		g.violate(full)
		g.summary.Failed++
		g.say(string(full.Failure(request.ID)))
	}
}

// cancel leaves the id pending, since its answer may be on the way, but not awaited.
func (g *Guard) cancel(params jsonrpc.Value) {
	var named struct {
		RequestID jsontext.Value `json:"requestId"`
	}
	// The decoder would index every member, outside the budget.
	const largest = 64 << 10
	if len(params) > largest || json.Unmarshal([]byte(params), &named, jsontext.AllowInvalidUTF8(true)) != nil {
		return
	}
	id, _ := jsonrpc.Value(named.RequestID).ID(g.limits.ID)
	if e := g.ledger.find(id); e != nil && e.state == waiting {
		g.ledger.retire(e)
	}
}
