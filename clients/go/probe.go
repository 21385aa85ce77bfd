package mcpverdict

import (
	"runtime"
	"time"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

// probeGrace is how long the writer is given, outside its writes, to bring what the server has ready.
const probeGrace = time.Millisecond

// answerProbe lets a settle window end, once the server's bytes have stopped queuing up.
// It has a goroutine of its own, because a write may be waiting for Read.
func (s *Stream) answerProbe() {
	enough := s.idleTime() + probeGrace
	for left := probeGrace; left > 0; left = enough - s.idleTime() {
		time.Sleep(left)
		runtime.Gosched() // On a busy machine, the writer may be ready and not have run yet.
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	if !s.ended {
		// Read reports a failure.
		_ = s.sendMessage(&pb.ValidateStreamRequest{Event: &pb.ValidateStreamRequest_CaughtUp{CaughtUp: &pb.Probe{}}})
	}
}

// idleTime waits for any write to end, and returns how long the stream has had none in all.
func (s *Stream) idleTime() time.Duration {
	s.sending.Lock()
	defer s.sending.Unlock()
	return time.Since(s.opened) - s.busy
}

// countBusy needs the sending lock.
func (s *Stream) countBusy(began time.Time) { s.busy += time.Since(began) }
