package response

import (
	"bytes"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// eventFramer reads text/event-stream. A frame is an event, or a comment or blank
// line between events.
type eventFramer struct {
	guard *Guard
	splitter
	// raw is the frame so far, and its last line begins at lineStart.
	raw       []byte
	lineStart int
	// started is true after the first frame, and dispatched after the first event with data.
	started, dispatched bool
	// skim takes over from raw in a frame that cannot be kept.
	skim *skimmer
	// loose means that the last bytes released ended no frame.
	loose bool
}

func (e *eventFramer) write(data []byte) {
	if !e.guard.finished {
		e.split(data, e)
		e.guard.trim(&e.raw)
	}
}

func (e *eventFramer) text(piece []byte) {
	if e.skim == nil {
		fault := e.guard.extendFrame(&e.raw, piece)
		if fault == nil {
			return
		}
		e.startSkimming(fault)
	}
	e.skim.text(piece)
}

func (e *eventFramer) endLine(terminator []byte) {
	line := e.raw[e.lineStart:]
	if !e.started && e.lineStart == 0 {
		line = bytes.TrimPrefix(line, []byte(jsonrpc.ByteOrderMark))
	}
	last := len(line) == 0 || line[0] == ':' && e.lineStart == 0
	if e.skim == nil {
		if fault := e.guard.extendFrame(&e.raw, terminator); fault != nil {
			e.startSkimming(fault)
		}
	}
	switch e.lineStart = len(e.raw); {
	case e.skim != nil:
		if e.skim.endLine() {
			e.skim = nil
			e.endFrame()
		}
	case last:
		e.dispatch(false)
	}
}

func (e *eventFramer) endFrame() {
	e.lineStart, e.started = 0, true
	e.guard.endFrame()
}

func (e *eventFramer) startSkimming(fault *finding.Finding) {
	e.guard.violate(fault)
	e.skim = &skimmer{opening: !e.started}
	e.skim.sniffer = e.guard.newSniffer(e.guard.loser(fault, &e.skim.fields))
	for line := range bytes.Lines(e.raw) {
		if e.skim.text(bytes.TrimRight(line, "\r\n")); bytes.HasSuffix(line, lf) {
			e.skim.endLine()
		}
	}
	e.guard.discard(&e.raw)
	e.lineStart = 0
}

// unmarked returns the frame without the byte order mark that a stream may begin with.
func (e *eventFramer) unmarked() []byte {
	if e.started {
		return e.raw
	}
	return bytes.TrimPrefix(e.raw, []byte(jsonrpc.ByteOrderMark))
}

func (e *eventFramer) partial() bool { return len(e.raw) > 0 || e.skim != nil }

func (e *eventFramer) idle() { e.decide(e) }

func (e *eventFramer) end() {
	switch e.idle(); {
	case e.skim != nil:
		e.skim.endLine()
		e.skim.sniffer.end()
	case len(e.raw) == 0:
	case e.guard.temper == lenient || !parseEvent(e.unmarked()).hasFields:
		e.dispatch(true)
		e.loose = true
	default:
		e.guard.note("The last event has no blank line after it.")
		// Twice if its last line is open too. The limit is not held against these bytes.
		for range 1 + min(1, len(e.raw)-e.lineStart) {
			if !e.guard.extend(&e.raw, lf) {
				e.guard.violate(outOfMemory())
				return
			}
		}
		e.dispatch(true)
	}
}

func (e *eventFramer) abandon() {
	e.guard.discard(&e.raw)
	e.splitter, e.skim, e.lineStart = splitter{}, nil, 0
}

func (e *eventFramer) wrap(messages []string, event *eventFields) []byte {
	var out []byte
	if event == nil && e.loose {
		out, e.loose = append(out, "\n\n"...), false
	}
	if out = append(out, "event: message\n"...); event != nil && event.id != "" {
		out = append(out, "id: "+event.id+"\n"...)
	}
	if event != nil && event.retry != "" {
		out = append(out, "retry: "+event.retry+"\n"...)
	}
	data := strings.ReplaceAll(string(joinMessages(messages, false)), "\n", "\ndata: ")
	return append(append(append(out, "data: "...), data...), "\n\n"...)
}

// skimmer reads an event that is too large to keep, for the ids in it and for its end.
type skimmer struct {
	sniffer *sniffer
	fields  eventFields
	// line is the start of the current line, and inData says that the rest is data.
	line           []byte
	inData, inside bool
	// opening means that the line may yet turn out to begin with a byte order mark.
	opening bool
}

// maxSkimmedLine is the longest id or retry line that survives its event.
const maxSkimmedLine = 8 << 10

func (s *skimmer) text(piece []byte) {
	if !s.inData {
		kept := min(len(piece), maxSkimmedLine-len(s.line))
		s.line = append(s.line, piece[:kept]...)
		if s.opening && len(s.line) >= len(jsonrpc.ByteOrderMark) {
			s.line, s.opening = bytes.TrimPrefix(s.line, []byte(jsonrpc.ByteOrderMark)), false
			s.text(piece[kept:])
			return
		}
		var data []byte
		if data, s.inData = bytes.CutPrefix(s.line, []byte("data:")); !s.inData {
			return
		}
		s.sniffer.write(data)
		piece = piece[kept:]
	}
	s.sniffer.write(piece)
}

// endLine reports whether the frame has ended.
func (s *skimmer) endLine() (last bool) {
	if last = len(s.line) == 0 || s.line[0] == ':' && !s.inside; last {
		s.sniffer.end()
	} else if len(s.line) < maxSkimmedLine {
		s.fields.read(splitField(s.line))
	}
	s.line, s.inData, s.inside, s.opening = s.line[:0], false, true, false
	return last
}
