package framing

import (
	"bytes"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// eventSkimmer reads an event that is too large to keep, for the ids in it and for its end.
type eventSkimmer struct {
	data   Skimmer
	fields Fields
	// line is the start of the current line, and inData says that the rest is data.
	line           []byte
	inData, inside bool
	// opening means that the line may yet turn out to begin with a byte order mark.
	opening bool
}

// maxSkimmedLine is the longest id or retry line that survives its event.
const maxSkimmedLine = 8 << 10

func (s *eventSkimmer) text(piece []byte) {
	if !s.inData {
		kept := min(len(piece), maxSkimmedLine-len(s.line))
		s.line = append(s.line, piece[:kept]...)
		if s.opening && len(s.line) >= len(jsonrpc.ByteOrderMark) {
			s.line, s.opening = bytes.TrimPrefix(s.line, []byte(jsonrpc.ByteOrderMark)), false
			s.text(piece[kept:])
			return
		}
		var data []byte
		data, s.inData = bytes.CutPrefix(s.line, []byte("data:"))
		if !s.inData {
			return
		}
		s.data.Write(data)
		piece = piece[kept:]
	}
	s.data.Write(piece)
}

// endLine reports whether the frame has ended.
func (s *eventSkimmer) endLine() (last bool) {
	last = len(s.line) == 0 || s.line[0] == ':' && !s.inside
	if last {
		s.data.End()
	} else if len(s.line) < maxSkimmedLine {
		s.fields.read(splitField(s.line))
	}
	s.line, s.inData, s.inside, s.opening = s.line[:0], false, true, false
	return last
}
