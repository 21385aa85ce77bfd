package response

import (
	"bytes"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

// frame is a JSON body, an SSE event or a stdio line.
type frame struct {
	// raw is the framer's buffer, as the frame would go out. The guard empties it.
	raw *[]byte
	// data is the JSON in it.
	data  []byte
	event eventFields
}

// member is one message of a frame that may have to be written anew.
type member struct {
	// text is empty when the frame could not be taken apart.
	text string
	// answers is nil unless the message is the first response for an id.
	answers *entry
	dropped bool
}

func isBlank(data []byte) bool { return len(bytes.TrimLeft(data, " \t\r\n")) == 0 }

// judge takes a frame that should hold messages.
func (g *Guard) judge(f *frame) {
	defer g.releaseScanner()
	if isBlank(f.data) {
		g.pass(f)
	} else if fault := g.read(f.data); fault != nil {
		g.judgeUnreadable(f, fault)
	} else {
		g.judgeMessages(f)
	}
}

// read holds a frame's envelopes to the same rules as a request's.
func (g *Guard) read(data []byte) *finding.Finding {
	data, marked := bytes.CutPrefix(data, []byte(jsonrpc.ByteOrderMark))
	if fault := g.scan(data); fault != nil {
		return fault
	}
	for i := range g.scanner.Messages {
		if fault := g.scanner.Messages[i].LookAlike(); fault != nil {
			return fault
		}
	}
	var invalid, longID *finding.Finding
	switch g.envelopes, invalid, longID = g.scanner.Envelopes(g.envelopes[:0], g.limits.ID); {
	case invalid != nil:
		return invalid
	case longID != nil:
		return longID
	case marked:
		g.note("A frame begins with a byte order mark.")
	}
	return nil
}

// maxEnvelopeMembers keeps the scanner's index, which the budget does not count, small.
const maxEnvelopeMembers = 10_000

func (g *Guard) scan(data []byte) *finding.Finding {
	return g.scanner.Scan(data, jsonrpc.Options{MaxDepth: g.limits.Nesting, MaxBatch: g.limits.Batch, OpaqueParams: true, MaxNames: maxEnvelopeMembers})
}

func (g *Guard) judgeMessages(f *frame) {
	defer clear(g.envelopes) // they point into the frame
	responses := false
	for i := range g.envelopes {
		responses = responses || g.envelopes[i].Kind == jsonrpc.Response
	}
	if !responses && g.framing != asBody {
		g.pass(f)
		return
	}
	members := make([]member, len(g.envelopes))
	for i, envelope := range g.envelopes {
		m, message := &members[i], &g.scanner.Messages[i]
		switch m.text = message.Text(); {
		case envelope.Kind != jsonrpc.Response:
		case envelope.ID != "":
			m.answers, m.dropped = g.claim(envelope.ID)
		case g.temper != lenient:
			m.dropped = true
			g.dropOrphan(message.Get(jsonrpc.FieldError))
		}
	}
	g.hold(f, members)
}

// claim enters a response in the ledger, and returns its entry if it is the first.
func (g *Guard) claim(id string) (answers *entry, dropped bool) {
	e := g.ledger.find(id)
	if e == nil && g.ledger.open {
		var full *finding.Finding
		if e, full = g.ledger.admit(id, false); full != nil {
			g.violate(full)
			return nil, true
		}
	}
	switch {
	case e == nil && g.temper == lenient:
		return nil, false
	case e == nil:
		g.violate(finding.New(finding.UnknownID, "The server answered an id that no request on this stream is waiting for.").For(id))
	case e.state == waiting:
		g.ledger.move(e, held)
		return e, false
	case e.state == held:
		e.spoilt = finding.New(finding.DuplicateResponse, "The server answered this request more than once, so no answer is delivered.").For(e.id)
		g.violate(e.spoilt)
	default:
		g.violate(finding.New(finding.DuplicateResponse, "The server answered a request that has had its answer.").For(e.id))
	}
	return nil, true
}

func (g *Guard) judgeUnreadable(f *frame, fault *finding.Finding) {
	switch g.temper {
	case lenient:
		var members []member
		g.sniff(f.data, func(seen glimpse) {
			if seen.answers() && len(members) <= g.limits.Batch {
				answers, dropped := g.claim(seen.id)
				members = append(members, member{answers: answers, dropped: dropped})
			}
		})
		g.hold(f, members)
	case tolerant:
		// On a GET, text that is not JSON could be read as events.
		harmless := g.kind == mcp.Post || fault.Reason != finding.MalformedJSON
		g.sniff(f.data, func(seen glimpse) { harmless = harmless && (seen.id == "" || !seen.answers()) })
		if harmless {
			g.pass(f)
			return
		}
		fallthrough
	default:
		g.drop(f, fault)
	}
}
