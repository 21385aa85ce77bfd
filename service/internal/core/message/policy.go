package message

import (
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
)

// CheckPolicy is step 10 for each member, or for a request that has none. If it refuses
// a member, it sets refused to that member's routing fields.
func (s *Stage) CheckPolicy(request policy.Request, refused *Routing) *finding.Finding {
	rules := s.settings.Policy
	if len(rules) == 0 {
		return nil
	}
	s.evaluation.Begin(request)
	defer s.evaluation.Begin(policy.Request{})
	// No variable is unknown here, so a call that is not denied is allowed.
	if len(s.Members) == 0 {
		return s.evaluation.Check(rules, policy.Call{Version: s.Version}).Refusal
	}
	for i := range s.Members {
		result := s.evaluation.Check(rules, s.policyCall(i))
		if result.Outcome == policy.Deny {
			*refused = s.Routings[i]
			return result.Refusal
		}
	}
	return nil
}

// policyCall returns what rules see of the i-th member.
func (s *Stage) policyCall(i int) policy.Call {
	member, routing := &s.Members[i], &s.Routings[i]
	call := policy.Call{Method: routing.Method, Name: routing.Name, Version: s.Version}
	if routing.Kind != jsonrpc.Response {
		call.Arguments = member.Get(jsonrpc.FieldArguments)
	}
	if own, declared := member.Get(jsonrpc.FieldVersion).Text(); declared {
		call.Version = own
	}
	if s.headerless {
		s.ruleHeaders = routing.AppendHeaders(s.ruleHeaders[:0])
		if call.Version != "" {
			s.ruleHeaders = append(s.ruleHeaders, header.Field{Name: header.Version, Value: call.Version})
		}
		call.Headers, call.Unmirrorable = s.ruleHeaders, member.unmirrorable
	}
	return call
}
