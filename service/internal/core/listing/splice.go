package listing

import (
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/scratch"
)

// splicer copies a JSON text with changes, which come in order. It copies nothing before the first.
type splicer struct {
	source  jsonrpc.Value
	maxSize int
	memory  scratch.Memory

	out strings.Builder
	// copied is how much of the source has been dealt with.
	copied int
	fault  *finding.Finding
}

func (s *splicer) endOf(value jsonrpc.Value) int { return s.source.Offset(value) + len(value) }

// put gives an element or a member a new value, or removes it if that is empty. previousEnd is
// where the one before it ends, or else the opening bracket.
func (s *splicer) put(old, value jsonrpc.Value, previousEnd int, followsKept bool) {
	end := s.endOf(old)
	switch {
	case value == old:
	case value != "":
		s.replace(end-len(old), end, string(value))
	case followsKept:
		s.replace(previousEnd, end, "")
	default:
		// With no comma before it to take, it takes the one after it.
		rest := strings.TrimLeft(string(s.source[end:]), ", \t\r\n")
		s.replace(max(previousEnd, s.copied), len(s.source)-len(rest), "")
	}
}

func (s *splicer) replace(start, end int, text string) {
	if s.fault != nil {
		return
	}
	s.fault = s.makeRoom(s.out.Len() + start - s.copied + len(text) + len(s.source) - end)
	if s.fault != nil {
		return
	}
	s.out.WriteString(string(s.source[s.copied:start]))
	s.out.WriteString(text)
	s.copied = end
}

// makeRoom takes the size that the text would have with no further change.
func (s *splicer) makeRoom(size int) *finding.Finding {
	if s.maxSize > 0 && size > max(s.maxSize, len(s.source)) {
		return finding.OverLimit("The edited answer's size in bytes", size, s.maxSize)
	}
	if size <= s.out.Cap() {
		return nil
	}
	more := size - s.out.Len()
	if !s.memory.Use(2*s.out.Cap() + more) { // This is what a Builder grows to.
		return OutOfMemory()
	}
	s.out.Grow(more)
	return nil
}

// finish returns nothing if there was no change.
func (s *splicer) finish() (string, *finding.Finding) {
	if s.fault != nil || s.copied == 0 {
		return "", s.fault
	}
	s.out.WriteString(string(s.source[s.copied:]))
	return s.out.String(), nil
}

// OutOfMemory returns the fault of an answer that there was no room to edit.
func OutOfMemory() *finding.Finding {
	return finding.New(finding.Unavailable, "The service is overloaded: it has no memory left to edit the server's list.")
}
