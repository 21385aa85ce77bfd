package grpcwire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/service/internal/poison"
)

// readTimeout is how long a gateway may take to send one message.
var readTimeout = 30 * time.Second

var errStalled = status.Error(codes.DeadlineExceeded, "the message took too long to arrive")

// inbox reads the messages of one call, each charged to the exchange until the next.
type inbox struct {
	transport transportStream
	exchange  *engine.Exchange
	shape     protoreflect.MessageDescriptor
	// countNext has the next message's parts counted, however small it is.
	countNext bool
	prefix    [5]byte
	current   mem.Buffer
}

// begin starts the call's exchange.
func (in *inbox) begin(ctx context.Context, judge *engine.Engine, door engine.Door, shape protoreflect.MessageDescriptor) {
	in.transport = grpc.ServerTransportStreamFromContext(ctx).(transportStream)
	in.exchange = judge.Begin(ctx, door, in)
	in.shape = shape
}

// Interrupt ends the call, which wakes whatever reads or writes it.
func (in *inbox) Interrupt(cause error) {
	_ = in.transport.WriteStatus(status.Convert(statusError(cause))) // it fails if the call is over
}

// next returns the next message, which is valid until the next call of next or free.
// Nothing more can be read after an error.
func (in *inbox) next() ([]byte, error) {
	in.free()
	err := in.transport.ReadMessageHeader(in.prefix[:])
	if errors.Is(err, io.EOF) {
		return nil, err
	}
	if err != nil {
		return nil, callerLeft(err)
	}
	if in.prefix[0] != 0 {
		return nil, status.Error(codes.Unimplemented, "compressed gRPC messages are not accepted")
	}
	size := int(binary.BigEndian.Uint32(in.prefix[1:]))
	if err := in.exchange.ReserveMessage(size); err != nil {
		return nil, err
	}
	pieces, err := in.read(size)
	if err != nil {
		return nil, err
	}
	in.current = pieces.MaterializeToBuffer(&joined)
	pieces.Free()

	message := in.current.ReadOnlyData()
	if size > engine.SmallMessage || in.countNext {
		in.countNext = false
		return message, in.exchange.ReserveParts(countParts(message, in.shape))
	}
	return message, nil
}

// read ends a call whose large message stalls, since its memory is reserved already.
func (in *inbox) read(size int) (mem.BufferSlice, error) {
	var timer *time.Timer
	if size > engine.SmallMessage {
		timer = time.AfterFunc(readTimeout, func() { in.Interrupt(errStalled) })
	}
	pieces, err := in.transport.Read(size)
	if timer != nil && !timer.Stop() {
		pieces.Free()
		return nil, errStalled
	}
	if err != nil {
		return nil, callerLeft(err)
	}
	return pieces, nil
}

// free returns the current message to its pool. A second call does nothing.
func (in *inbox) free() {
	if in.current != nil {
		poison.Bytes(in.current.ReadOnlyData())
		in.current.Free()
		in.current = nil
	}
	in.exchange.FreeMessage()
}

// callerLeft never wraps io.EOF, which would read as an orderly end.
func callerLeft(err error) error {
	return fmt.Errorf("%w: %s", engine.ErrCallerLeft, err.Error())
}

// statusError returns what the gateway is told of the error that ended an exchange.
func statusError(err error) error {
	if refusal, isRefusal := errors.AsType[*engine.RefusalError](err); isRefusal {
		return status.Error(codes.Unavailable, refusal.Cause.Message)
	}
	switch {
	case errors.Is(err, engine.ErrPanicked):
		return status.Error(codes.Internal, err.Error())
	case errors.Is(err, engine.ErrCallerLeft):
		return status.Error(codes.Canceled, err.Error())
	default:
		return err
	}
}
