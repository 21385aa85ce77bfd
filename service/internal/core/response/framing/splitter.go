package framing

import "bytes"

// The line ends that go out. A bare CR becomes LF, because some clients do not
// split at CR and would read other frames than the guard did.
var lf, crlf = []byte("\n"), []byte("\r\n")

// lineHandler takes a line in pieces, and then its end.
type lineHandler interface {
	text(piece []byte)
	endLine(terminator []byte)
}

// splitter finds line ends in bytes that are cut anywhere.
type splitter struct {
	// afterCR means that the last byte was a CR, and ended that its line has been
	// ended without waiting to see whether an LF follows.
	afterCR, ended bool
}

func (s *splitter) split(data []byte, to lineHandler) {
	if s.afterCR && len(data) > 0 {
		terminator := lf
		if data[0] == '\n' {
			terminator, data = crlf, data[1:]
		}
		if !s.ended {
			to.endLine(terminator)
		}
		*s = splitter{}
	}
	for len(data) > 0 {
		line, rest, hasLF := bytes.Cut(data, lf)
		terminator := lf
		for i := bytes.IndexByte(line, '\r'); i >= 0; i = bytes.IndexByte(line, '\r') {
			if i == len(line)-1 {
				line, terminator, s.afterCR = line[:i], crlf, !hasLF
				break
			}
			to.text(line[:i])
			to.endLine(lf)
			line = line[i+1:]
		}
		to.text(line)
		if hasLF {
			to.endLine(terminator)
		}
		data = rest
	}
}

// Undecided reports whether the input so far ends in a CR that an LF may yet follow.
func (s *splitter) Undecided() bool { return s.afterCR && !s.ended }

// decide takes a CR at the end of the input so far for a bare one.
func (s *splitter) decide(to lineHandler) {
	if s.Undecided() {
		s.ended = true
		to.endLine(lf)
	}
}
