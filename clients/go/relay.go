package mcpverdict

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

// RelayOptions configures [Client.Relay]. Its functions are called from Read, in
// the order of the stream.
type RelayOptions struct {
	// Claims is what has been verified about the client, as in [Request].
	Claims map[string]any
	// Settle is as in [Response].
	Settle *time.Duration
	// OnForward is required. It gets the only bytes that the server may get, and
	// may keep them. It must queue them and not wait for the server, which may be
	// waiting for its own output to be read.
	OnForward func([]byte)
	// OnForwardEnd is required. Close the server's input once it has the queued bytes.
	OnForwardEnd func()
	// OnRefusal, if set, is told why a line of the client's was not forwarded. The
	// bytes from Read already answer it.
	OnRefusal func(*pb.Finding)
	// OnViolation and OnNote are as in [Response].
	OnViolation, OnNote func(*pb.Finding)
}

// Relayed is a stdio session whose two directions both go through the service.
// Give the client's bytes to WriteClient and the server's to Write.
type Relayed struct{ *Stream }

// Relay starts to judge a stdio session. It lasts until ctx is done or it is closed.
func (c *Client) Relay(ctx context.Context, options RelayOptions) (*Relayed, error) {
	if options.OnForward == nil || options.OnForwardEnd == nil {
		return nil, errors.New("mcpverdict: a relay needs OnForward and OnForwardEnd")
	}
	claims, err := claimsStruct(options.Claims)
	if err != nil {
		return nil, fmt.Errorf("mcpverdict: encoding the claims: %w", err)
	}
	open := c.opening(&pb.Exchange{Kind: pb.ExchangeKind_EXCHANGE_KIND_STDIO}, options.Settle)
	open.Relay = true
	open.Claims = claims
	stream, err := c.startStream(ctx, open, callbacks{
		violation:  options.OnViolation,
		note:       options.OnNote,
		refusal:    options.OnRefusal,
		forward:    options.OnForward,
		forwardEnd: options.OnForwardEnd,
	})
	if err != nil {
		return nil, fmt.Errorf("mcpverdict: %w", err)
	}
	return &Relayed{stream}, nil
}

// CloseClient says that the client's input has ended. The server's bytes may go
// on. If it fails, Read gives the reason.
func (r *Relayed) CloseClient() error {
	r.sending.Lock()
	defer r.sending.Unlock()
	if r.ended {
		return io.ErrClosedPipe
	}
	return r.sendMessage(&pb.ValidateStreamRequest{Event: &pb.ValidateStreamRequest_ClientEnd{ClientEnd: &pb.ClientEnd{}}})
}
