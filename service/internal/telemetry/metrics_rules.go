package telemetry

import (
	"cmp"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

// noSingleRule labels a denial that is no one rule's: that of several allow rules, of an origin
// or of an unlisted tool.
const noSingleRule = "(none)"

// countDenial counts a finding under its rule, if it is a denial.
func (m *Metrics) countDenial(profile string, outcome engine.Outcome, cause *finding.Finding) {
	if cause.Reason == finding.PolicyDenied {
		m.denials.WithLabelValues(profile, cmp.Or(cause.Rule, noSingleRule), string(outcome)).Inc()
	}
}

func (m *Metrics) startDenialsAtZero(profile *engine.Profile) {
	start := func(rule string, shadow bool) {
		outcome := engine.Refused
		if shadow {
			outcome = engine.Shadowed
		}
		m.denials.WithLabelValues(profile.Name, rule, string(outcome))
	}
	start(noSingleRule, profile.Shadow)
	for _, rule := range profile.Request.Policy {
		start(rule.Name, profile.Shadow)
	}
	for _, rule := range profile.Request.ShadowPolicy {
		start(noSingleRule, true)
		start(rule.Name, true)
	}
}
