package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/response"
	"github.com/mcpverdict/mcpverdict/service/internal/telemetry"
)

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

	ctx    context.Context
	record telemetry.Response
	// shadow means that the response goes out as it comes, under its own head.
	shadow bool
	head   response.Head
}

// Guard begins to judge a response. Call Stop when done with it.
func (c *Call) Guard(start response.Start, settle *time.Duration, out Output) *Stream {
	rules := c.profile.Response
	if settle != nil {
		rules.Settle = settle
	}
	if c.subject == nil {
		c.subject = new(telemetry.SubjectOfExchange(start.Expectation))
	}
	s := &Stream{out: timedOutput{output: out}, ctx: c.origin.Context, shadow: c.profile.Shadow, record: c.engine.observer.Response(&c.origin, c.subject)}
	s.guard = response.New(&rules, start, response.Deps{Sink: (*sink)(s), Now: s.out.now, Budget: c.engine.budget})
	if s.head = s.guard.Head(); s.shadow {
		s.head = response.Head{Status: cmp.Or(start.Status, http.StatusOK)}
	}
	return s
}

// Head says how to begin the response.
func (s *Stream) Head() response.Head { return s.head }

// Condemned reports whether the headers alone settle the answer, so that Close may follow
// at once. It is for the time before Begin.
func (s *Stream) Condemned() bool { return !s.shadow && s.guard.HasHeaderFault() }

// Begin lets out whatever needs no body. Call it once the head has been sent.
func (s *Stream) Begin() error { return s.step(false, s.guard.Tick) }

// Write takes the server's next bytes.
func (s *Stream) Write(data []byte) error {
	return s.step(true, func() error {
		if err := s.bypass(data); err != nil {
			return err
		}
		return s.guard.Write(data)
	})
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
	if err = s.bypass(last); err == nil {
		summary, err = s.guard.Close(last)
	}
	if err != nil {
		return summary, err
	}
	if s.shadow {
		summary.Violations, summary.Failed = 0, 0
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
	s.record.End(s.guard.Stop())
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
		err = s.out.Pause(fed, !s.shadow && s.guard.Settling())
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
