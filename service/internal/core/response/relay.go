package response

import (
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/response/framing"
)

// relay forwards a client's line or answers it. The line ends in one LF.
func (g *Guard) relay(line []byte) {
	reply, passed, obstacle := g.deps.Relay.Judge(line[:len(line)-1])
	if obstacle != nil {
		refuser := newLineRefuser(g, obstacle)
		refuser.Write(line)
		refuser.End()
		return
	}
	if !passed {
		g.sendOwn(reply)
		return
	}
	g.takeScanner()
	defer g.freeScanner()
	var room [1]mcp.Pending // Most lines hold one request, which then needs no allocation.
	requests := room[:0]
	scanned := g.scan(line) == nil
	if scanned {
		for i := range g.scanner.Messages {
			if request, isRequest := g.requestIn(&g.scanner.Messages[i]); isRequest {
				requests = append(requests, request)
			}
		}
	} else {
		requests = g.sniffRequests(line)
	}
	if fault := g.trackAll(requests); fault != nil {
		for _, request := range requests {
			g.refuse(request.ID, fault)
		}
		return
	}
	for i := 0; scanned && i < len(g.scanner.Messages); i++ {
		message := &g.scanner.Messages[i]
		if _, isRequest := g.requestIn(message); !isRequest {
			g.noteCancellation(message)
		}
	}
	g.err = g.deps.Relay.Forward(line)
}

// trackAll makes every request pending or none, since a line is forwarded whole or not at all.
func (g *Guard) trackAll(requests []mcp.Pending) *finding.Finding {
	for i, request := range requests {
		if fault := g.track(request); fault != nil {
			for _, tracked := range requests[:i] {
				g.ledger.withdraw(tracked.ID)
			}
			return fault
		}
	}
	return nil
}

func (g *Guard) track(request mcp.Pending) *finding.Finding {
	if g.finished {
		return finding.New(finding.MissingResponse, "The server's output has ended, so it can answer no more requests.")
	}
	if earlier := g.ledger.find(request.ID); earlier != nil && earlier.state != answered {
		return finding.New(finding.InvalidMessage, "A request has the id of another that is still pending.")
	}
	_, full := g.ledger.admit(request, isOwed(request))
	return full
}

func (g *Guard) refuse(id string, cause *finding.Finding) {
	if g.err == nil {
		g.sendOwn(g.deps.Relay.Refuse(id, copyFor(id, cause)))
	}
}

// lineRefuser refuses each request in a client's line that cannot be kept.
type lineRefuser struct {
	*sniffer
	guard        *Guard
	cause        *finding.Finding
	foundRequest bool
}

func newLineRefuser(g *Guard, cause *finding.Finding) framing.Skimmer {
	r := &lineRefuser{guard: g, cause: cause}
	r.sniffer = g.newSniffer(func(seen partialMessage) {
		if seen.isRequest() {
			r.foundRequest = true
			g.refuse(seen.id, cause)
		}
	})
	return r
}

func (r *lineRefuser) End() {
	r.sniffer.End()
	if !r.foundRequest {
		r.guard.refuse("", r.cause)
	}
}
