package engine

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpverdict/mcpverdict/service/finding"
	"github.com/mcpverdict/mcpverdict/service/response"
)

// MaxRelease is the most bytes in one release. It is small because gRPC keeps one
// for a slow reader, outside the budget.
const MaxRelease = 64 << 10

var gatherers = sync.Pool{New: func() any { return new(make([]byte, 0, MaxRelease)) }}

// Output is a door's side of a stream. It is called from the door's goroutine and
// from a timer's, never from both at once, and may block to hold the stream back.
type Output interface {
	response.Sink
	// Pause follows each step. fed says that the step was a Write, and settling that
	// more may come within one settle window, even if the server sends nothing.
	Pause(fed, settling bool) error
}

// Stream runs a guard on the real clock. An idle one has no goroutine.
type Stream struct {
	mutex sync.Mutex
	guard *response.Guard
	out   timedOutput
	timer *time.Timer
	// gathered holds small releases until the end of the step.
	gathered *[]byte
	err      error
}

// Guard begins to judge a response. Call Stop when done with it.
func (c Call) Guard(start response.Start, settle *time.Duration, out Output) *Stream {
	rules := c.profile.Response
	if settle != nil {
		rules.Settle = settle
	}
	s := &Stream{out: timedOutput{output: out}}
	s.guard = response.New(&rules, start, response.Surroundings{Sink: (*gatherer)(s), Now: s.out.now, Budget: c.engine.budget})
	return s
}

// Head says how to begin the response. Like Unread and Condemned, it is for the time before Begin.
func (s *Stream) Head() response.Head { return s.guard.Head() }

// Unread reports whether the body passes as it is, so that it need not be shown.
func (s *Stream) Unread() bool { return s.guard.Unread() }

// Condemned reports whether the headers alone settle the answer, so that Close may follow at once.
func (s *Stream) Condemned() bool { return s.guard.Condemned() }

// Begin lets out whatever needs no body. Call it once the head has been sent.
func (s *Stream) Begin() error { return s.step(false, s.guard.Tick) }

// Write takes the server's next bytes.
func (s *Stream) Write(data []byte) error {
	return s.step(true, func() error { return s.guard.Write(data) })
}

// WriteClient takes the next bytes that a stdio client sent.
func (s *Stream) WriteClient(data []byte) error {
	return s.step(false, func() error { return s.guard.WriteClient(data) })
}

// Close takes the server's last bytes, which may be none. No Pause follows it, and
// the output is not called again.
func (s *Stream) Close(last []byte) (summary response.Summary, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.err != nil {
		return summary, s.err
	}
	s.err = errClosed
	if summary, err = s.guard.Close(last); err != nil {
		return summary, err
	}
	return summary, s.flush()
}

var errClosed = errors.New("the response has ended")

// Stop gives back all that the stream holds. The output is not called after it returns.
func (s *Stream) Stop() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.err = errClosed; s.timer != nil {
		s.timer.Stop()
	}
	s.guard.Stop()
}

func (s *Stream) step(fed bool, act func() error) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.err != nil {
		return s.err
	}
	s.err = errInterrupted // stays if a panic cuts the step short
	err := act()
	if err == nil {
		err = s.flush()
	}
	if err == nil {
		err = s.out.Pause(fed, s.guard.Settling())
	}
	if s.err = err; err == nil {
		s.arm()
	}
	return err
}

var errInterrupted = errors.New("the guard failed; see the service's log")

func (s *Stream) arm() {
	switch deadline, needed := s.guard.Deadline(); {
	case !needed:
	case s.timer == nil:
		s.timer = time.AfterFunc(deadline.Sub(s.out.now()), s.tick)
	default:
		s.timer.Reset(deadline.Sub(s.out.now()))
	}
}

// tick leaves an error for the door's next call. No interceptor covers its goroutine.
func (s *Stream) tick() {
	defer func() {
		if cause := recover(); cause != nil {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.err = fmt.Errorf("the guard failed: %v", cause)
		}
	}()
	_ = s.step(false, s.guard.Tick)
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

// gatherer is the guard's sink. It joins small frames and cuts large ones.
type gatherer Stream

func (g *gatherer) Release(data []byte) (err error) {
	if g.gathered != nil && len(*g.gathered)+len(data) > MaxRelease {
		err = (*Stream)(g).flush()
	}
	for err == nil && len(data) > MaxRelease {
		err, data = g.out.Release(data[:MaxRelease]), data[MaxRelease:]
	}
	if err == nil && len(data) > 0 {
		if g.gathered == nil {
			g.gathered = gatherers.Get().(*[]byte)
		}
		*g.gathered = append(*g.gathered, data...)
	}
	return err
}

func (g *gatherer) Violation(f *finding.Finding) error { return g.out.Violation(f) }

func (g *gatherer) Note(f *finding.Finding) error { return g.out.Note(f) }
