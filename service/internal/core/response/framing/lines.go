package framing

import (
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
)

// LineReceiver is told of what Lines finds.
type LineReceiver interface {
	// Line is called when Raw holds a whole line with its end. It must leave Raw empty.
	Line()
	// Skim is told why a line cannot be kept, and returns what is to read it instead.
	Skim(fault *finding.Finding) Skimmer
	// FrameEnded is called after each line, kept or not.
	FrameEnded()
}

// Lines frames one direction of stdio.
type Lines struct {
	Memory   *Memory
	Receiver LineReceiver
	// Limit is the size of the longest line that is kept.
	Limit int
	// AlwaysLF ends every line in one LF, which is not counted against Limit.
	AlwaysLF bool
	// Raw is the line so far.
	Raw []byte

	splitter
	// skimmer takes over from Raw in a line that cannot be kept.
	skimmer Skimmer
}

// Write takes the next bytes, cut anywhere.
func (l *Lines) Write(data []byte) {
	l.split(data, l)
	l.Memory.trim(&l.Raw)
}

// Partial reports whether a line has begun and not ended.
func (l *Lines) Partial() bool { return len(l.Raw) > 0 || l.skimmer != nil }

// Idle takes a CR at the end of the input so far for a line end.
func (l *Lines) Idle() { l.decide(l) }

// Terminate ends a line that is partly read.
func (l *Lines) Terminate() {
	if l.Partial() {
		l.endLine(lf)
	}
}

// Abandon forgets a line that is partly read.
func (l *Lines) Abandon() { l.Memory.Discard(&l.Raw) }

// StartSkimming frees a line that is partly read, and has the rest of it skimmed.
func (l *Lines) StartSkimming(fault *finding.Finding) {
	if l.skimmer == nil {
		l.skimmer = l.Receiver.Skim(fault)
		l.skimmer.Write(l.Raw)
		l.Memory.Discard(&l.Raw)
	}
}

// DropRest skims what has come of a line, and leaves the rest of it unread.
func (l *Lines) DropRest(fault *finding.Finding) {
	l.StartSkimming(fault)
	l.skimmer.End()
	l.skimmer = unread{}
}

// Awaited reports whether a line has begun, and its end still matters.
func (l *Lines) Awaited() bool { return l.Partial() && l.skimmer != Skimmer(unread{}) }

type unread struct{}

func (unread) Write([]byte) {}
func (unread) End()         {}

func (l *Lines) text(piece []byte) { l.add(piece, l.Limit) }

func (l *Lines) add(piece []byte, limit int) {
	if l.skimmer == nil {
		fault := l.Memory.extendFrame(&l.Raw, piece, limit)
		if fault == nil {
			return
		}
		l.StartSkimming(fault)
	}
	l.skimmer.Write(piece)
}

func (l *Lines) endLine(terminator []byte) {
	if l.AlwaysLF {
		l.add(lf, l.Limit+len(lf))
	} else {
		l.add(terminator, l.Limit)
	}
	if l.skimmer != nil {
		l.skimmer.End()
		l.skimmer = nil
	} else {
		l.Receiver.Line()
	}
	l.Receiver.FrameEnded()
}

// WrapLine returns JSON text that has no line end in it as a line.
func WrapLine(data []byte) []byte { return append(data, '\n') }
