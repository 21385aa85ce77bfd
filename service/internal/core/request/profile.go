package request

import (
	"net/http"
	"slices"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
)

// This file has the steps that refuse nothing unless a profile asks for it.

// checkToolsLoaded comes before the parameters, which cannot be judged without the catalog.
func (j *Judge) checkToolsLoaded() *finding.Finding {
	if j.rules.ToolsPending && slices.ContainsFunc(j.envelopes, func(e jsonrpc.Envelope) bool { return e.Method == methodCallTool }) {
		return finding.New(finding.Unavailable, "The profile's tool catalog has not been loaded yet.")
	}
	return nil
}

// checkVersionAccepted is step 9.
func (j *Judge) checkVersionAccepted() *finding.Finding {
	accepted := j.rules.Versions
	if accepted == nil {
		return nil
	}
	if len(j.calls) == 0 {
		return j.checkAccepted(j.result.Version, j.httpMethod == http.MethodOptions || j.httpMethod == http.MethodHead)
	}
	for i, envelope := range j.envelopes {
		version, declared := j.calls[i].Get(jsonrpc.FieldVersion).Text()
		if !declared {
			version = j.headers.version.value
		}
		// A handshake comes before any version is agreed, and a notification needs no header.
		excused := envelope.Kind == jsonrpc.Notification || envelope.Method == methodInitialize && slices.ContainsFunc(accepted, mcp.IsLegacy)
		if mismatch := j.checkAccepted(version, excused); mismatch != nil {
			return mismatch
		}
	}
	return nil
}

// checkAccepted takes a request with no version for one from before the header existed.
func (j *Judge) checkAccepted(version string, mayOmit bool) *finding.Finding {
	accepted := j.rules.Versions
	predatesHeader := func(v string) bool { return mcp.IsLegacy(v) && v <= lastBatchVersion }
	subject := "The request declares no protocol version"
	switch omitted := version == "" && !j.headers.version.present(); {
	case slices.Contains(accepted, version), omitted && (mayOmit || slices.ContainsFunc(accepted, predatesHeader)):
		return nil
	case !omitted:
		subject = "The protocol version " + finding.Quote(version) + " is not accepted"
	}
	mismatch := finding.New(finding.UnsupportedVersion, "%s; this endpoint takes %s.", subject, strings.Join(accepted, ", "))
	mismatch.Versions = &finding.Versions{Supported: accepted, Requested: strings.Clone(version)}
	return mismatch
}

// checkOrigin is the first half of step 10. Only browsers send an origin.
func (j *Judge) checkOrigin() *finding.Finding {
	if j.rules.Origins == nil {
		return nil
	}
	for _, origin := range header.Values(j.request.Headers, header.Origin) {
		if !slices.Contains(j.rules.Origins, header.Lower(origin)) {
			return j.aboutHeader(header.Origin, finding.PolicyDenied, "names an origin that is not allowed")
		}
	}
	return nil
}

// checkPolicy is the second half of step 10.
func (j *Judge) checkPolicy() *finding.Finding {
	if len(j.rules.Policy) == 0 {
		return nil
	}
	seen := policy.Request{
		HTTPMethod: j.httpMethod, Path: j.request.Path,
		Headers: j.request.Headers, Edits: j.result.Edits, Claims: j.request.Claims,
	}
	for _, note := range j.result.Notes {
		if note.Reason == finding.UnverifiedHeader {
			seen.Unverified = append(seen.Unverified, note.Header)
		}
	}
	j.evaluation.Begin(seen)
	defer j.evaluation.Begin(policy.Request{})
	if len(j.calls) == 0 {
		return j.evaluation.Check(j.rules.Policy, policy.Call{Version: j.result.Version})
	}
	for i, message := range j.result.Messages {
		call := policy.Call{Method: message.Method, Name: message.Name, Version: j.result.Version}
		if message.Kind != jsonrpc.Response {
			call.Arguments = j.calls[i].Get(jsonrpc.FieldArguments)
		}
		if own, declared := j.calls[i].Get(jsonrpc.FieldVersion).Text(); declared {
			call.Version = own
		}
		if mismatch := j.evaluation.Check(j.rules.Policy, call); mismatch != nil {
			j.result.Common = message
			return mismatch
		}
	}
	return nil
}
