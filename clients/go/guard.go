package mcpverdict

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

// Response is the start of what a server sends.
type Response struct {
	// Exchange comes from the verdict on the request. For stdio, it is one of
	// kind EXCHANGE_KIND_STDIO.
	Exchange *pb.Exchange
	// Status and Headers are the server's, and are left out for stdio.
	Status  int
	Headers []*Header
	// Settle is how long an answer is held in case a second one follows. Nil
	// takes the profile's window.
	Settle *time.Duration
	// OnViolation and OnNote, if set, are called from Stream.Read. Findings are not
	// collected, because a stream may never end.
	OnViolation, OnNote func(*pb.Finding)
}

// Guard starts to judge one response and waits for its head. Exactly one result
// is not nil. The stream lasts until ctx is done or it is closed.
func (c *Client) Guard(ctx context.Context, response Response) (*Stream, *Refusal) {
	ctx, cancel := context.WithCancel(ctx)
	// A deadline on ctx would outlive the wait for the head.
	timer := time.AfterFunc(c.timeout, cancel)
	call, head, err := c.open(ctx, response)
	if !timer.Stop() {
		err = fmt.Errorf("waiting for the head: %w", context.DeadlineExceeded)
	}
	if err != nil {
		cancel()
		return nil, unavailable(err)
	}
	return &Stream{Head: head, call: call, cancel: cancel, onViolation: response.OnViolation, onNote: response.OnNote}, nil
}

func (c *Client) open(ctx context.Context, response Response) (pb.ValidationService_ValidateStreamClient, *pb.Head, error) {
	if response.Exchange == nil {
		return nil, nil, errors.New("the response has no exchange")
	}
	open := &pb.Open{Exchange: response.Exchange, Status: uint32(response.Status), Headers: response.Headers}
	if open.Exchange.GetProfile() == "" {
		open.Exchange = proto.CloneOf(open.Exchange)
		open.Exchange.Profile = c.profile
	}
	if response.Settle != nil {
		open.Settle = durationpb.New(*response.Settle)
	}
	call, err := c.service.ValidateStream(ctx)
	if err != nil {
		return nil, nil, err
	}
	// After io.EOF, Recv gives the reason.
	if err := call.Send(&pb.ValidateStreamRequest{Event: &pb.ValidateStreamRequest_Open{Open: open}}); err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	first, err := call.Recv()
	if err != nil {
		return nil, nil, err
	}
	if first.GetHead() == nil {
		return nil, nil, errors.New("the service did not begin with a head")
	}
	return call, first.GetHead(), nil
}
