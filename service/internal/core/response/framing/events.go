package framing

import (
	"bytes"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// EventReceiver is told of what Events finds.
type EventReceiver interface {
	// Event is called when Raw holds a whole frame. It must leave Raw empty.
	Event()
	// Skim is told why a frame cannot be kept, and returns what is to read its data
	// instead. fields is filled in as the frame goes by.
	Skim(fault *finding.Finding, fields *Fields) Skimmer
	// FrameEnded is called after each frame, kept or not.
	FrameEnded()
}

// Events reads text/event-stream. A frame is an event, or a comment or blank line
// between events.
type Events struct {
	Memory   *Memory
	Receiver EventReceiver
	// Limit is the size of the largest frame that is kept.
	Limit int
	// Raw is the frame so far, and its last line begins at lineStart.
	Raw       []byte
	lineStart int

	splitter
	// started is true once a byte order mark can no longer begin the stream.
	started bool
	// skimmer takes over from Raw in a frame that cannot be kept.
	skimmer *eventSkimmer
}

// Write takes the next bytes, cut anywhere.
func (e *Events) Write(data []byte) {
	e.split(data, e)
	e.Memory.trim(&e.Raw)
}

func (e *Events) text(piece []byte) {
	e.add(piece)
	if e.skimmer != nil {
		e.skimmer.text(piece)
	}
}

// add keeps a piece of the frame, or starts to skim the frame if it cannot.
func (e *Events) add(piece []byte) {
	if e.skimmer != nil {
		return
	}
	if fault := e.Memory.extendFrame(&e.Raw, piece, e.Limit); fault != nil {
		e.startSkimming(fault)
	}
}

func (e *Events) endLine(terminator []byte) {
	line := e.Raw[e.lineStart:]
	if e.lineStart == 0 {
		line = e.Unmarked()
	}
	last := len(line) == 0 || line[0] == ':' && e.lineStart == 0
	e.add(terminator)
	e.lineStart = len(e.Raw)
	if e.skimmer != nil {
		last = e.skimmer.endLine()
	} else if last {
		e.Receiver.Event()
	}
	if last {
		e.skimmer, e.lineStart, e.started = nil, 0, true
		e.Receiver.FrameEnded()
	}
}

func (e *Events) startSkimming(fault *finding.Finding) {
	e.skimmer = &eventSkimmer{opening: !e.started}
	e.skimmer.data = e.Receiver.Skim(fault, &e.skimmer.fields)
	for line := range bytes.Lines(e.Raw) {
		e.skimmer.text(bytes.TrimRight(line, "\r\n"))
		if bytes.HasSuffix(line, lf) {
			e.skimmer.endLine()
		}
	}
	e.Memory.Discard(&e.Raw)
	e.lineStart = 0
}

// Unmarked returns the frame without the byte order mark that a stream may begin with.
func (e *Events) Unmarked() []byte {
	if e.started {
		return e.Raw
	}
	return bytes.TrimPrefix(e.Raw, []byte(jsonrpc.ByteOrderMark))
}

// RemoveMark takes the stream's byte order mark out of Raw.
func (e *Events) RemoveMark() {
	e.Raw = append(e.Raw[:0], e.Unmarked()...)
	e.started = true
}

// Partial reports whether a frame has begun and not ended.
func (e *Events) Partial() bool { return len(e.Raw) > 0 || e.skimmer != nil }

// Awaited is Partial, except for a few whole lines with no data. A server may send an
// event's name or id, and then run a tool.
func (e *Events) Awaited() bool {
	if e.skimmer != nil || len(e.Raw) > maxPreamble {
		return true
	}
	isInLine := e.lineStart < len(e.Raw) && len(e.Unmarked()) > 0 && !e.Undecided()
	return isInLine || bytes.Contains(e.Raw, []byte("data:"))
}

// Idle takes a CR at the end of the input so far for a line end.
func (e *Events) Idle() { e.decide(e) }

// EndInput takes the end of the stream. A frame that it cuts short is left in Raw.
func (e *Events) EndInput() {
	e.Idle()
	if e.skimmer != nil {
		e.skimmer.endLine()
		e.skimmer.data.End()
	}
}

// Terminate adds the line ends that the frame in Raw lacks, which are not counted against
// Limit. It reports whether there was room.
func (e *Events) Terminate() bool {
	missing := "\n"
	if len(e.Raw) > e.lineStart {
		missing = "\n\n"
	}
	return e.Memory.Extend(&e.Raw, []byte(missing))
}

// Abandon forgets a frame that is partly read.
func (e *Events) Abandon() {
	e.Memory.Discard(&e.Raw)
	e.splitter, e.skimmer, e.lineStart = splitter{}, nil, 0
}
