package engine

import (
	"sync"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
)

// MaxRelease is the most bytes in one release. It is small because gRPC keeps one
// for a slow reader, outside the budget.
const MaxRelease = 64 << 10

var gatherers = sync.Pool{New: func() any { return new(make([]byte, 0, MaxRelease)) }}

// sink is a Stream as its guard sees it. In shadow mode the guard's output is thrown
// away, and its violations are only notes.
type sink Stream

func (k *sink) Release(data []byte) error {
	if k.shadow {
		return k.ctx.Err()
	}
	return (*Stream)(k).gather(data)
}

func (k *sink) Violation(f *finding.Finding) error {
	switch k.record.Violation(f); {
	case k.ctx.Err() != nil:
		return k.ctx.Err() // not every door would notice
	case k.shadow:
		return k.out.Note(f)
	default:
		return k.out.Violation(f)
	}
}

func (k *sink) Note(f *finding.Finding) error {
	k.record.Note(f)
	return k.out.Note(f)
}

// gather joins small frames and cuts large ones.
func (s *Stream) gather(data []byte) (err error) {
	if s.gathered != nil && len(*s.gathered)+len(data) > MaxRelease {
		err = s.flush()
	}
	for err == nil && len(data) > MaxRelease {
		err, data = s.out.Release(data[:MaxRelease]), data[MaxRelease:]
	}
	if err == nil && len(data) > 0 {
		if s.gathered == nil {
			s.gathered = gatherers.Get().(*[]byte)
		}
		*s.gathered = append(*s.gathered, data...)
	}
	return err
}

func (s *Stream) flush() error {
	if s.gathered == nil {
		return nil
	}
	buffer := s.gathered
	err := s.out.Release(*buffer)
	s.gathered, *buffer = nil, (*buffer)[:0]
	gatherers.Put(buffer)
	return err
}

// bypass sends a shadowed stream's bytes on before the guard has seen them.
func (s *Stream) bypass(data []byte) error {
	if !s.shadow {
		return nil
	}
	if err := s.gather(data); err != nil {
		return err
	}
	return s.flush()
}
