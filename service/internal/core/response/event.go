package response

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

// eventFields are what a client needs to resume a stream. They outlive an event
// whose data is replaced.
type eventFields struct {
	id, retry string
	// hasID is true of an empty id too, which takes back the last one.
	hasID bool
}

func (f *eventFields) read(name, value []byte) (known bool) {
	switch string(name) {
	case "id":
		if bytes.IndexByte(value, 0) < 0 {
			f.id, f.hasID = string(value), true
		}
	case "retry":
		if len(bytes.Trim(value, "0123456789")) == 0 {
			f.retry = string(value)
		}
	default:
		return false
	}
	return true
}

// event is one frame of an event stream, read as the WHATWG standard says.
type event struct {
	eventFields
	name, data         []byte
	hasData, hasFields bool
	// disguised is true of a field that a careless reader could take for data or event.
	disguised bool
}

func splitField(line []byte) (name, value []byte) {
	name, value, _ = bytes.Cut(line, []byte(":"))
	return name, bytes.TrimPrefix(value, []byte(" "))
}

func parseEvent(raw []byte) (e event) {
	for line := range bytes.Lines(raw) {
		name, value := splitField(bytes.TrimSuffix(bytes.TrimSuffix(line, lf), []byte("\r")))
		e.disguised = e.disguised || string(name) != "data" && hidesLines(line)
		switch {
		case len(name) == 0:
			continue
		case string(name) == "event":
			e.name = value
		case string(name) == "data" && e.hasData:
			e.data = append(append(e.data, '\n'), value...)
		case string(name) == "data":
			// With no room to spare, a second line is joined in a copy and not in raw.
			e.data, e.hasData = value[:len(value):len(value)], true
		case !e.read(name, value):
			letters := bytes.TrimFunc(name, func(r rune) bool { return r <= ' ' || r > '~' })
			e.disguised = e.disguised || bytes.EqualFold(letters, []byte("data")) || bytes.EqualFold(letters, []byte("event"))
			continue
		}
		e.hasFields = true
	}
	return e
}

// falseLineEnds are what Python's str.splitlines takes for a line end besides CR and
// LF, as older releases of its SSE library do.
const falseLineEnds = "\v\f\x1c\x1d\x1e\u0085\u2028\u2029"

var hiddenLine = regexp.MustCompile(strings.ReplaceAll(`(?m)^#|#(?:#|data|event|\r?$)`, "#", "["+falseLineEnds+"]"))

// hidesLines reports whether such a reader would find a field or a blank line in text.
// Valid JSON can hide neither a message nor the end of one.
func hidesLines(text []byte) bool {
	return bytes.ContainsAny(text, falseLineEnds) && hiddenLine.Match(text)
}

func isMessageName(name []byte) bool { return len(name) == 0 || string(name) == "message" }

// trimName removes what any client's language counts as white space.
func trimName(name []byte) []byte {
	return bytes.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || '\x1c' <= r && r <= '\x1f' })
}

// dispatch judges the frame in raw. cut says that the end of the stream ended it.
func (e *eventFramer) dispatch(cut bool) {
	defer e.endFrame()
	g := e.guard
	if !e.started && e.markMisleads() {
		e.raw = append(e.raw[:0], e.unmarked()...)
		e.started = true
	}
	parsed := parseEvent(e.unmarked())
	f := frame{raw: &e.raw, data: parsed.data, event: parsed.eventFields}
	if parsed.hasData && !e.dispatched {
		if e.dispatched = true; g.kind == mcp.HTTPSSE && string(parsed.name) == "endpoint" {
			g.ledger.open, g.ledger.forgetful = true, true
		}
	}
	switch hasFreeData := !isMessageName(parsed.name) || g.temper == tolerant; {
	case g.temper == lenient:
		g.judge(&f)
	case parsed.disguised, hasFreeData && hidesLines(parsed.data):
		g.drop(&f, finding.New(finding.InvalidMessage, `An event has a line that only some clients read as "data", "event" or its end.`))
	case cut && (g.resumable() || g.kind == mcp.Resume) && g.sniff(f.data, func(glimpse) {}).depth > 0:
		// The client will resume and get this event whole, so its request must not fail.
		g.violate(finding.New(finding.MalformedJSON, "The stream broke off inside an event."))
		e.raw = e.raw[:0]
	case isMessageName(parsed.name):
		g.judge(&f)
	case isMessageName(trimName(parsed.name)):
		g.drop(&f, finding.New(finding.InvalidMessage,
			"An event is named %s, which only some clients read as a message.", finding.BodyText(parsed.name)))
	case g.isResponse(f.data):
		g.drop(&f, finding.New(finding.InvalidMessage,
			"A response came in an event named %s, which only some clients read.", finding.BodyText(parsed.name)))
	default:
		g.pass(&f)
	}
}

// isResponse is for data that need not be JSON-RPC at all.
func (g *Guard) isResponse(data []byte) bool {
	found := false
	s := g.sniff(trimName(data), func(seen glimpse) {
		found = found || seen.answers() && (seen.id != "" || seen.tagged && seen.outcome)
	})
	return found && s.whole()
}

// markMisleads reports whether a client that does not know the byte order mark, and
// so skips the first line, would find a response where the guard finds another message.
func (e *eventFramer) markMisleads() bool {
	if len(e.unmarked()) == len(e.raw) {
		return false
	}
	ours, theirs := parseEvent(e.unmarked()), parseEvent(e.raw)
	if bytes.Equal(ours.data, theirs.data) && isMessageName(ours.name) == isMessageName(theirs.name) {
		return false
	}
	found, data := false, trimName(theirs.data)
	e.guard.sniff(data, func(seen glimpse) { found = found || seen.id != "" && seen.answers() })
	return found && (data[0] == '{' || data[0] == '[')
}
