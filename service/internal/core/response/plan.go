package response

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

// plan is what the status and the headers decide.
type plan struct {
	head    Head
	kind    mcp.StreamKind
	legacy  bool
	framing framing
	temper  temper
	codings []string
	settle  time.Duration
	// owed is false when the status excuses the server from answering.
	owed bool
	// condemned is why every request fails, whatever the body holds.
	condemned *finding.Finding
}

type framing uint8

const (
	unread framing = iota
	asBody
	asEvents
	asLines
)

// temper says what becomes of a frame that is not JSON-RPC.
type temper uint8

const (
	// strict drops it.
	strict temper = iota
	// tolerant passes it unless it shows a response: an acknowledgement may be anything.
	tolerant
	// lenient passes everything but a second answer: the body of a failure is not ours.
	lenient
)

func makePlan(rules *Rules, start Start) plan {
	version := start.Expectation.Version
	p := plan{
		head:   Head{Status: cmp.Or(start.Status, http.StatusOK)},
		kind:   cmp.Or(start.Expectation.Kind, mcp.Post),
		legacy: version == "" || mcp.IsLegacy(version),
		temper: strict,
		settle: httpSettle,
	}
	switch p.kind {
	case mcp.PassThrough:
	case mcp.Stdio:
		p.framing, p.owed, p.settle = asLines, true, stdioSettle
	default:
		p.readHTTP(start)
	}
	if rules.Settle != nil {
		p.settle = *rules.Settle
	}
	if rules.Stateless {
		p.head.Edits.Remove = append(p.head.Edits.Remove, header.SessionID)
	}
	return p
}

func (p *plan) readHTTP(start Start) {
	mediaType, _ := header.MediaType(start.Headers)
	p.codings = header.Codings(start.Headers)
	switch mediaType {
	case header.JSON:
		p.framing = asBody
	case header.EventStream:
		p.framing = asEvents
	}
	asked := p.kind == mcp.Post && len(start.Expectation.Pending) > 0
	switch status := p.head.Status; {
	case status/100 != 2 && (!asked || p.framing == unread || !decodable(p.codings)):
		p.framing = unread
		return
	case status/100 != 2:
		p.temper = lenient
	case asked && (status != http.StatusAccepted || !p.legacy && slices.ContainsFunc(start.Expectation.Pending, isOwed)):
		p.expectAnswers(mediaType)
	default:
		p.expectNoAnswer()
	}
	p.head.Edits.Remove = []string{header.ContentLength, header.ContentEncoding}
	switch {
	case p.owed && p.condemned != nil:
		p.head.Status = http.StatusOK
		p.head.Edits.Set = []header.Field{{Name: header.ContentType, Value: header.JSON}}
	case p.temper != lenient && (mediaType == header.JSON || mediaType == header.EventStream) && !plainType(start.Headers, mediaType):
		p.head.Edits.Set = []header.Field{{Name: header.ContentType, Value: mediaType}}
	}
}

func (p *plan) expectAnswers(mediaType string) {
	p.owed = true
	switch status := p.head.Status; {
	case status == http.StatusAccepted, p.framing != unread && (status == http.StatusNoContent || status == http.StatusResetContent):
		p.condemn(finding.New(finding.MissingResponse, "The server answered a request with the status %d, which carries no response.", status))
	case p.framing == unread:
		p.condemn(finding.New(finding.UnsupportedMediaType,
			"The server's response is neither JSON nor an event stream: its media type is %s.", finding.Quote(mediaType)))
	default:
		p.checkCodings()
	}
}

// expectNoAnswer reads a body of any media type, because clients do: on a GET, some
// look for events without a glance at the type.
func (p *plan) expectNoAnswer() {
	switch {
	case p.kind == mcp.Post:
		p.framing, p.temper = cmp.Or(p.framing, asBody), tolerant
	case p.framing == asBody:
		p.temper = tolerant
	default:
		p.framing = asEvents
	}
	p.checkCodings()
}

func (p *plan) checkCodings() {
	if !decodable(p.codings) {
		p.condemn(finding.New(finding.UnsupportedMediaType,
			"The server's response is in the unknown encoding %s.", finding.Quote(strings.Join(p.codings, ", "))))
	}
}

func (p *plan) condemn(cause *finding.Finding) {
	p.condemned, p.framing, p.codings = cause, asBody, nil
}

// plainType reports whether Content-Type leaves a client no other way to read the
// body. Some obey another charset, and some search the whole value for a type.
func plainType(fields []header.Field, mediaType string) bool {
	values := header.Values(fields, header.ContentType)
	rest := strings.TrimPrefix(strings.ReplaceAll(header.Lower(values[0]), " ", ""), mediaType)
	return len(values) == 1 && (rest == "" || rest == ";charset=utf-8")
}

// isOwed is false for a subscription, which may simply end.
func isOwed(request mcp.Pending) bool { return request.Method != "subscriptions/listen" }
