// Package mcpverdict lets a Go gateway or server have its MCP traffic checked by
// the mcpverdict service. [Client.Middleware] does both checks for net/http, and
// [Client.Validate] and [Client.Guard] do them one at a time. Whatever cannot be
// judged is refused.
package mcpverdict

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

const (
	defaultAddress = "127.0.0.1:50051"
	defaultTimeout = 10 * time.Second
	// maxMessage is the service's own limit.
	maxMessage = 264 << 20
)

// Options configures a Client. The zero value is ready to use.
type Options struct {
	// Profile names the service's profile. Empty selects "default".
	Profile string
	// Timeout bounds Validate, and Guard's wait for the head. Zero means 10 s.
	Timeout time.Duration
	// TLS secures the connection, mutually if it has a certificate. Nil means plain text.
	TLS *tls.Config
}

// Client is a connection to the service. It is safe for concurrent use.
type Client struct {
	connection *grpc.ClientConn
	service    pb.ValidationServiceClient
	profile    string
	timeout    time.Duration
}

// New returns a client of the service at address, which is host:port or
// unix:PATH. Empty means 127.0.0.1:50051. The service need not be up yet.
func New(address string, options Options) (*Client, error) {
	transport := insecure.NewCredentials()
	if options.TLS != nil {
		transport = credentials.NewTLS(options.TLS)
	}
	connection, err := grpc.NewClient(cmp.Or(address, defaultAddress),
		grpc.WithTransportCredentials(transport),
		// Traffic holds credentials, which must not follow an HTTPS_PROXY meant for other programs.
		grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessage), grpc.MaxCallSendMsgSize(maxMessage)),
		// gRPC's own backoff grows to two minutes, which would make a restart an outage.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: defaultTimeout,
		}),
		// A stream has no deadline, so only a ping can show that the service hangs.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 10 * time.Second}),
	)
	if err != nil {
		return nil, fmt.Errorf("mcpverdict: %w", err)
	}
	return &Client{
		connection: connection,
		service:    pb.NewValidationServiceClient(connection),
		profile:    options.Profile,
		timeout:    cmp.Or(options.Timeout, defaultTimeout),
	}, nil
}

// Close ends the connection. Open streams fail, and later requests are refused.
func (c *Client) Close() error { return c.connection.Close() }
