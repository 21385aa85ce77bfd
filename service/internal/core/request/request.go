// Package request decides whether an HTTP request has one reading as MCP.
package request

import (
	"strconv"

	"github.com/mcpverdict/mcpverdict/service/internal/core/catalog"
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
)

// Request is an HTTP request as a gateway reported it.
type Request struct {
	// Method is the HTTP method. Empty means POST.
	Method  string
	Path    string
	Headers []header.Field
	Body    []byte
	// Cut is true when the gateway says that Body is only the start of the body.
	Cut bool
	// BodySetting names the gateway's setting that passes the body on, for the
	// refusal of a body that is cut or absent. It may be empty.
	BodySetting string
	// Claims may be nil.
	Claims policy.Claims
}

// DeclaredSize returns the body's size by Content-Length, or zero. The gateway has
// judged that header's syntax.
func (r *Request) DeclaredSize() (size int) {
	for _, field := range r.Headers {
		if header.Is(field.Name, header.ContentLength) {
			size, _ = strconv.Atoi(header.Trim(field.Value))
		}
	}
	return size
}

// Rules are the settings that a request is judged under.
type Rules struct {
	Limits mcp.Limits
	// Tools says which arguments are mirrored. Nil knows no tool.
	Tools *catalog.Catalog
	// ToolsPending means that there is to be a catalog, and it has not come yet.
	ToolsPending bool
	// Versions lists the protocol versions that are accepted. Nil accepts any.
	Versions []string
	// Stateless treats every request as one that has no session.
	Stateless  bool
	Batches    Batches
	Unverified Unverified
	// Origins lists the origins that are allowed, in lower case. Nil allows any.
	Origins []string
	Policy  []*policy.Rule
}

// Batches says when a batch may pass.
type Batches uint8

// The choices.
const (
	BatchesLegacy Batches = iota
	BatchesNever
	BatchesAlways
)

// Unverified says what becomes of an Mcp-Param-* that no tool binds.
type Unverified uint8

// The choices.
const (
	// UnverifiedAuto forwards it in a modern request, whose server checks it for
	// itself, and removes it from a legacy one, where no server will.
	UnverifiedAuto Unverified = iota
	UnverifiedForward
	UnverifiedRemove
	UnverifiedDeny
)

// Result is a verdict or a mismatch. Its strings may point into the request.
type Result struct {
	// Mismatch is nil when the request may be forwarded. Otherwise Reply answers
	// it, and Edits and Exchange are empty.
	Mismatch *finding.Finding
	Reply    finding.Reply

	// Version is as the request declared it; empty when it declared none.
	Version string
	// Messages has one entry, one for each member of a batch, or none without a
	// body. After a mismatch it holds as much as had been read.
	Messages []Message
	// Common holds the routing fields that are true of every message. After a mismatch
	// it says which call was refused, as far as that can be read, for logs alone.
	Common   Message
	Edits    header.Edits
	Exchange mcp.Expectation
	// Notes are findings that did not stop the request.
	Notes []*finding.Finding
}

// Message holds the routing fields of one JSON-RPC message, read from the body.
type Message struct {
	jsonrpc.Envelope
	// Name is the tool, prompt, resource URI or task id, if HasName.
	Name    string
	HasName bool
	// Params are the mirrored arguments, in order of their headers' names.
	Params []Param
}

// Param is one mirrored argument.
type Param struct {
	*catalog.Binding
	// Value is not encoded. An integer is in plain decimal.
	Value string
}
