package engine

import (
	"context"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
)

// Authenticator verifies who sent a request.
type Authenticator interface {
	// Authenticate returns the caller's claims, or the refusal. It may wait for keys until ctx ends.
	Authenticate(ctx context.Context, headers []header.Field) (policy.Claims, *finding.Finding)
}

// authenticate puts the token's claims in place of the gateway's, and returns nil if the request
// may go on. Otherwise it refuses, in shadow mode too, and reads nothing of the body.
func (x *Exchange) authenticate(req *request.Request) *Decision {
	if x.profile.Auth == nil {
		return nil
	}
	req.Claims = nil
	if !req.NeedsToken() {
		return nil
	}
	claims, refusal := x.profile.Auth.Authenticate(x.origin.Context, req.Headers)
	if refusal != nil {
		return x.decide(&request.Request{Method: req.Method, Path: req.Path, Headers: req.Headers}, refusal, x.unenforced)
	}
	req.Claims = claims
	return nil
}

// shadowEdits are the only edits that shadow mode makes.
func (x *Exchange) shadowEdits(req *request.Request) header.Edits {
	if x.profile.Auth != nil && req.IsDiscovery() {
		return request.DiscoveryEdits(req) // It had no token, so it must not reach a session.
	}
	return request.RestoreEventID(req.Headers, x.Limits())
}
