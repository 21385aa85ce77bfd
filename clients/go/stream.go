package mcpverdict

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

// maxChunk keeps a message within one HTTP/2 flow-control window.
const maxChunk = 60 << 10

// Stream is one response under guard: write what the server sends, and read what
// the client may get. Nothing is queued, so read and write in separate goroutines.
type Stream struct {
	// Head has the status to answer with, and the edits for the server's headers.
	Head *pb.Head

	call   pb.ValidationService_ValidateStreamClient
	cancel context.CancelFunc

	// On stdio, the two directions are written from two goroutines.
	sending sync.Mutex
	ended   bool
	opened  time.Time
	// busy is the time spent in writes.
	busy time.Duration

	on        callbacks
	unread    []byte
	summary   *pb.Summary
	readError error
}

// callbacks get the events that are not bytes for the client. Any may be nil.
type callbacks struct {
	violation, note, refusal func(*pb.Finding)
	forward                  func([]byte)
	forwardEnd               func()
}

func notify[Event any](callback func(Event), event Event) {
	if callback != nil {
		callback(event)
	}
}

// Write hands over bytes from the server, cut anywhere and still compressed. It
// blocks while releases go unread. If it fails, Read gives the reason.
func (s *Stream) Write(data []byte) (int, error) {
	return s.send(data, func(chunk []byte) *pb.ValidateStreamRequest {
		return &pb.ValidateStreamRequest{Event: &pb.ValidateStreamRequest_Chunk{Chunk: chunk}}
	})
}

// WriteClient hands over bytes from a stdio client. Under [Client.Guard], call it
// before the server gets them.
func (s *Stream) WriteClient(data []byte) (int, error) {
	return s.send(data, func(chunk []byte) *pb.ValidateStreamRequest {
		return &pb.ValidateStreamRequest{Event: &pb.ValidateStreamRequest_ClientChunk{ClientChunk: chunk}}
	})
}

func (s *Stream) send(data []byte, message func([]byte) *pb.ValidateStreamRequest) (sent int, err error) {
	s.sending.Lock()
	defer s.sending.Unlock()
	if s.ended {
		return 0, io.ErrClosedPipe
	}
	defer s.countBusy(time.Now())
	for chunk := range slices.Chunk(data, maxChunk) {
		if err := s.sendMessage(message(chunk)); err != nil {
			return sent, err
		}
		sent += len(chunk)
	}
	return sent, nil
}

// sendMessage needs the sending lock.
func (s *Stream) sendMessage(message *pb.ValidateStreamRequest) error {
	err := s.call.Send(message)
	if errors.Is(err, io.EOF) {
		return io.ErrClosedPipe
	}
	return err
}

// CloseWrite says that the server's response has ended or broken off.
func (s *Stream) CloseWrite() {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.ended = true
	_ = s.call.CloseSend() // gRPC reports every failure through Recv.
}

// Read returns bytes to deliver, and io.EOF once the summary has come. After any
// other error, abort the client's connection.
func (s *Stream) Read(buffer []byte) (int, error) {
	for len(s.unread) == 0 {
		if s.readError != nil {
			return 0, s.readError
		}
		s.readError = s.receive()
	}
	count := copy(buffer, s.unread)
	s.unread = s.unread[count:]
	return count, nil
}

func (s *Stream) receive() error {
	message, err := s.call.Recv()
	switch {
	case errors.Is(err, io.EOF) && s.summary != nil:
		return io.EOF
	case errors.Is(err, io.EOF):
		return fmt.Errorf("mcpverdict: the stream has no summary: %w", io.ErrUnexpectedEOF)
	case err != nil:
		return fmt.Errorf("mcpverdict: %w", err)
	}
	switch event := message.GetEvent().(type) {
	case *pb.ValidateStreamResponse_Release:
		s.unread = event.Release
	case *pb.ValidateStreamResponse_Violation:
		notify(s.on.violation, event.Violation)
	case *pb.ValidateStreamResponse_Note:
		notify(s.on.note, event.Note)
	case *pb.ValidateStreamResponse_Refusal:
		notify(s.on.refusal, event.Refusal)
	case *pb.ValidateStreamResponse_Forward:
		notify(s.on.forward, event.Forward)
	case *pb.ValidateStreamResponse_ForwardEnd:
		if s.on.forwardEnd != nil {
			s.on.forwardEnd()
		}
	case *pb.ValidateStreamResponse_Probe:
		go s.answerProbe()
	case *pb.ValidateStreamResponse_Summary:
		s.summary = event.Summary
	}
	return nil
}

// Summary returns the totals. Call it once Read has returned io.EOF.
func (s *Stream) Summary() *pb.Summary { return s.summary }

// Close frees the stream, and cancels it if it has not ended. Always call it.
func (s *Stream) Close() { s.cancel() }
