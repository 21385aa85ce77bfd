package response

import (
	"bytes"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// bodyFramer reads a response that is one frame.
type bodyFramer struct {
	guard *Guard
	raw   []byte
	// probe finds the end of the JSON if the server leaves the stream open. It runs
	// only when the stream falls silent, from where it last stopped.
	probe  *sniffer
	probed int
	// spent means that whatever else comes is dropped without a word.
	spent bool
}

func (b *bodyFramer) write(data []byte) {
	switch g := b.guard; {
	case b.spent:
	case !g.finished:
		if fault := g.extendFrame(&b.raw, data); fault != nil {
			g.violate(fault)
			g.abandon(fault)
		}
	case isBlank(data):
		g.release(data)
	default:
		b.spent = true
		g.violate(finding.New(finding.MalformedJSON, "The body goes on after its JSON value, which has been delivered."))
	}
}

func (b *bodyFramer) partial() bool { return len(b.raw) > 0 }

func (b *bodyFramer) undecided() bool { return b.probed < len(b.raw) && b.guard.temper != lenient }

func (b *bodyFramer) idle() {
	fresh := b.raw[b.probed:]
	if b.probe == nil {
		b.probe, fresh = b.guard.newSniffer(func(glimpse) {}), bytes.TrimPrefix(fresh, []byte(jsonrpc.ByteOrderMark))
	}
	b.probe.write(fresh)
	if b.probed = len(b.raw); b.probe.whole() {
		b.guard.finish()
	}
}

func (b *bodyFramer) end() { b.guard.judge(&frame{raw: &b.raw, data: b.raw}) }

func (b *bodyFramer) abandon() {
	b.spent = true
	b.guard.discard(&b.raw)
}

// wrap answers a batch with an array.
func (b *bodyFramer) wrap(messages []string, _ *eventFields) []byte {
	return joinMessages(messages, b.guard.ledger.expected > 1)
}

func joinMessages(messages []string, array bool) []byte {
	if len(messages) == 1 && !array {
		return []byte(messages[0])
	}
	return []byte("[" + strings.Join(messages, ",") + "]")
}

// releaseBody is the whole of the queue as one frame, since a body has room for no more.
func (g *Guard) releaseBody() {
	var messages []string
	intact := true
	for i := range g.queue.items {
		more, same := g.resolve(&g.queue.items[i])
		messages, intact = append(messages, more...), intact && same
	}
	failures := g.failUnanswered()
	messages = append(messages, failures...)
	// Most clients read no arrays, so a lone request that has failed gets its error alone.
	if g.ledger.expected == 1 && g.summary.Failed == 1 {
		messages = []string{g.lastFailure}
	}
	if (!intact || len(failures) > 0) && len(messages) > 0 {
		g.release(g.framer.wrap(messages, nil))
	}
	for i := range g.queue.items {
		if intact && len(failures) == 0 {
			g.release(g.queue.items[i].raw)
		}
		g.discard(&g.queue.items[i].raw)
	}
	g.queue = queue{}
}
