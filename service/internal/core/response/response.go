// Package response guards what a server sends, so that a client sees at most one
// answer for each id.
//
// Bytes go through four stages: inflate.go undoes the content coding; body.go, sse.go
// or stdio.go cuts them into frames; frame.go judges each frame against the ledger of
// ids; and queue.go holds a response until no second one can spoil it.
package response

import (
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

// How long a response is held on a stream that the server leaves open.
const (
	httpSettle  = 100 * time.Millisecond
	stdioSettle = 5 * time.Millisecond
	// patience is the longest that a partly read frame keeps a window open, and how
	// long a request may still be answered after an error with no id.
	patience = 5 * time.Second
)

// Rules are the settings that a response is judged under.
type Rules struct {
	Limits mcp.Limits
	// Settle is the settle window. Nil takes the transport's default.
	Settle *time.Duration
	// Stateless keeps Mcp-Session-Id from the client.
	Stateless bool
}

// Start is what is known of a response before its body.
type Start struct {
	Exchange mcp.Expectation
	// Status is the server's HTTP status. Zero means 200.
	Status  int
	Headers []header.Field
}

// Head says how to begin the response to the client.
type Head struct {
	Status int
	Edits  header.Edits
}

// Summary is the outcome of a stream.
type Summary struct {
	Violations int
	// Delivered counts the server's responses that reached the client, and Failed
	// the errors that were sent in the server's place.
	Delivered, Failed int
}

// Sink takes what a guard lets out. Its methods may block, which holds the guard
// back. After the first error the guard does nothing more, and returns that error.
type Sink interface {
	// Release delivers bytes to the client. They are valid only during the call.
	Release(data []byte) error
	Violation(*finding.Finding) error
	Note(*finding.Finding) error
}

// Budget lends memory, in bytes.
type Budget interface {
	Take(size int) (granted bool)
	Give(size int)
}

// Surroundings are all that a guard knows of the world.
type Surroundings struct {
	Sink Sink
	Now  func() time.Time
	// Budget may be nil, for no bound beyond the limits.
	Budget Budget
}
