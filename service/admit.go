package service

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

// Left alone, grpc-go reads a whole message before any of our code runs, so a flood
// of large ones would fill memory whatever the budget said. This file reads each
// message's length first, and its bytes only if the budget has room for them.

const (
	// maxMessage has room for the largest body that a profile may allow, and its headers.
	maxMessage = mcp.LargestRequestBody + 8<<20
	// streamWindow is how much of a call gRPC takes in before it is asked for. A chunk
	// of that size is in memory already, so a stream under way is not ended for one.
	streamWindow = 64 << 10
)

// readTimeout is how long a gateway may take to send one message.
var readTimeout = 30 * time.Second

// wireStream is the transport's stream, which grpc-go hands out under a narrower interface.
type wireStream interface {
	ReadMessageHeader([]byte) error
	Read(size int) (mem.BufferSlice, error)
	WriteStatus(*status.Status) error
}

// inbox reads the messages of one call. Each is on loan from the budget until the next.
type inbox struct {
	wire   wireStream
	budget *engine.Budget
	shape  protoreflect.MessageDescriptor
	// kept is the part of the loan that lasts until the call ends.
	loan, kept int
	prefix     [5]byte
	streaming  bool
	// begun means that the call has had a message, and so is no longer new work.
	begun bool
}

func newInbox(ctx context.Context, budget *engine.Budget, shape protoreflect.MessageDescriptor, streaming bool) inbox {
	return inbox{wire: grpc.ServerTransportStreamFromContext(ctx).(wireStream), budget: budget, shape: shape, streaming: streaming}
}

func (in *inbox) free() { in.repayTo(0) }

func (in *inbox) repayTo(rest int) {
	in.budget.Give(in.loan - rest)
	in.loan = rest
}

func (in *inbox) borrow(size int) bool {
	var lent bool
	if in.begun {
		lent = in.budget.Take(size)
	} else {
		lent = in.budget.Admit(size)
	}
	if lent {
		in.loan += size
	}
	return lent
}

// next returns the next message, which the caller must free, or an *engine.TurnedAway
// if there is no room for it. Nothing more can be read after that.
func (in *inbox) next() (mem.Buffer, error) {
	in.repayTo(in.kept)
	if err := in.wire.ReadMessageHeader(in.prefix[:]); errors.Is(err, io.EOF) {
		return nil, err
	} else if err != nil {
		return nil, brokenOff(err)
	}
	size := int(binary.BigEndian.Uint32(in.prefix[1:]))
	switch {
	case in.prefix[0] != 0:
		return nil, status.Error(codes.Unimplemented, "compressed gRPC messages are not accepted")
	case size > maxMessage:
		return nil, &engine.TurnedAway{Cause: finding.OverLimit("The gRPC message's size in bytes", size, maxMessage)}
	case in.begun && size <= streamWindow:
	case !in.borrow(2 * size): // as it came, and decoded
		return nil, &engine.TurnedAway{Cause: engine.Overloaded()}
	}
	pieces, err := in.read(size)
	if err != nil {
		return nil, brokenOff(err)
	}
	whole := pieces.MaterializeToBuffer(&joined)
	pieces.Free()
	if cause := in.borrowForReading(whole.ReadOnlyData()); cause != nil {
		whole.Free()
		return nil, &engine.TurnedAway{Cause: cause}
	}
	in.begun = true
	return whole, nil
}

// borrowForReading borrows what a message will take once it is decoded and scanned.
func (in *inbox) borrowForReading(message []byte) *finding.Finding {
	// A stream's first message has headers, which the door holds while it waits for more.
	opening := in.streaming && !in.begun
	if len(message) <= streamWindow && !opening {
		return nil
	}
	parts := countParts(message, in.shape)
	if parts > maxParts {
		return finding.OverLimit("The number of header lines and other parts in the gRPC message", parts, maxParts)
	}
	cost := engine.PartsCost(parts)
	if !in.streaming { // A stream pays for its scans as it goes.
		cost += engine.ScanCost(message)
	}
	if !in.borrow(cost) {
		return engine.Overloaded()
	}
	if opening && in.loan > streamWindow {
		in.kept = in.loan
	}
	return nil
}

func decode(message []byte, into any) error {
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(message, into.(proto.Message)); err != nil {
		return engine.Undecodable(err)
	}
	return nil
}

// read ends a call whose large message stalls, since that has its loan already.
func (in *inbox) read(size int) (mem.BufferSlice, error) {
	if size > streamWindow {
		wire := in.wire
		defer time.AfterFunc(readTimeout, func() {
			_ = wire.WriteStatus(status.New(codes.DeadlineExceeded, "the message took too long to arrive")) // fails if the call is over
		}).Stop()
	}
	return in.wire.Read(size)
}

// brokenOff is never io.EOF, which would read as an orderly end.
func brokenOff(err error) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	return status.Errorf(codes.Canceled, "the call broke off: %v", err)
}
