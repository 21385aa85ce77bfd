package response

import (
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/response/framing"
)

// inspect shows a first answer to the inspector, and records the outcome in its member.
func (g *Guard) inspect(m *member, message *jsonrpc.Message, id string) {
	replacement, fault := g.deps.Inspector.Inspect(Answer{Method: g.ledger.trustedMethod(m.answers), Message: message, guard: g, id: m.answers.id})
	if fault == nil && replacement != "" {
		fault = g.replace(m, replacement, id)
	}
	if fault != nil {
		m.fault = copyFor(m.answers.id, fault)
		g.violate(m.fault)
	}
}

// Report records a violation that the inspector repairs, so that the answer is still delivered.
func (a Answer) Report(violation *finding.Finding) { a.guard.violate(copyFor(a.id, violation)) }

// JSON has line ends only as white space, where they would break a line or an event.
var lineEndsToSpaces = strings.NewReplacer("\r", " ", "\n", " ")

// replace puts text in a member's place, or says why it cannot.
func (g *Guard) replace(m *member, text, id string) *finding.Finding {
	if !g.memory.Reserve(len(text)) {
		return framing.OutOfMemory()
	}
	if !g.isAnswerTo(id, text) {
		g.memory.Free(len(text))
		return finding.New(finding.InvalidMessage, "The service edited the server's answer into something that does not answer this request.")
	}
	m.text, m.edited = lineEndsToSpaces.Replace(text), true
	return nil
}

// isAnswerTo keeps a faulty inspector from breaking the promise of one answer for each id.
func (g *Guard) isAnswerTo(id, text string) bool {
	var scanner jsonrpc.Scanner // The guard's own still holds the frame.
	if scanner.Scan([]byte(text), g.scanOptions()) != nil || scanner.Batch {
		return false
	}
	envelopes, invalid, longID := scanner.Envelopes(nil, g.limits.ID)
	return invalid == nil && longID == nil && envelopes[0].Kind == jsonrpc.Response && envelopes[0].ID == id
}

// copyFor returns a finding for one id, and leaves the original as it is for others to use.
func copyFor(id string, original *finding.Finding) *finding.Finding {
	copied := *original
	return copied.For(id)
}
