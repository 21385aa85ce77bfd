// Package policy applies an operator's CEL rules to requests that have one reading.
package policy

import (
	"cmp"
	"errors"
	"strings"

	"cel.dev/cel-go/common/types"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
)

// Outcome is what the rules say of a call.
type Outcome uint8

// The outcomes.
const (
	Deny Outcome = iota
	Allow
	// Depends means that an unknown variable could still decide the call either way.
	Depends
)

// Result is the outcome for one call, and its grounds.
type Result struct {
	Outcome Outcome
	// Refusal is set when the outcome is Deny.
	Refusal *finding.Finding
	// Held lists the rules that were true, up to the first that refused. It is valid
	// until the next call of Check or Begin.
	Held []*Rule
}

// Evaluation applies rules to the calls of one request. It may be reused after Begin.
type Evaluation struct {
	request Request
	call    Call
	rule    *Rule
	held    []*Rule

	// These are made when a rule first reads them.
	method, name, arguments, headers, claims any
	// fault refuses the request even where CEL's && and || would overlook an error.
	fault *finding.Finding
	meter
	decoder
}

// Begin starts on a request. Beginning with the zero Request lets go of the last.
func (e *Evaluation) Begin(request Request) {
	clear(e.held)
	*e = Evaluation{request: request, held: e.held[:0], meter: e.emptied()}
}

// Check applies the rules to a call. Their order never decides the outcome.
func (e *Evaluation) Check(rules []*Rule, call Call) Result {
	if len(call.Headers) > 0 || len(e.call.Headers) > 0 {
		e.headers = nil
	}
	e.call, e.method, e.name, e.arguments = call, nil, nil, nil
	clear(e.held)
	e.held = e.held[:0]
	var needsAllow, allowed, mayAllow, mayDeny bool
	for _, rule := range rules {
		holds, unknown, cause := e.evaluate(rule)
		if holds {
			e.held = append(e.held, rule)
		}
		switch {
		case cause != nil:
			return e.deny(rule.refusal("The rule %s cannot be evaluated, so the request is refused: %s.", finding.Quote(rule.Name), cause))
		case rule.Allow:
			needsAllow, allowed, mayAllow = true, allowed || holds, mayAllow || unknown
		case holds && rule.Message != "":
			return e.deny(rule.refusal("%s (rule %s)", rule.Message, finding.Quote(rule.Name)))
		case holds:
			return e.deny(rule.refusal("The rule %s forbids this request.", finding.Quote(rule.Name)))
		case unknown:
			mayDeny = true
		}
	}
	lacksAllow := needsAllow && !allowed
	switch {
	case lacksAllow && !mayAllow:
		return e.deny(notAllowed(rules))
	case lacksAllow, mayDeny:
		return Result{Outcome: Depends, Held: e.held}
	}
	return Result{Outcome: Allow, Held: e.held}
}

func (e *Evaluation) deny(refusal *finding.Finding) Result {
	return Result{Outcome: Deny, Refusal: refusal, Held: e.held}
}

func (e *Evaluation) evaluate(rule *Rule) (holds, unknown bool, cause *finding.Finding) {
	e.rule = rule
	if !e.Spend(rule.costs.steps) {
		return false, false, because("it is over the cost limit")
	}
	result, _, err := rule.program.Eval((*variables)(e))
	switch {
	case e.fault != nil:
		return false, false, e.fault
	case e.exhausted():
		return false, false, because("it is over the cost limit")
	case err != nil:
		return false, false, because("%s", rule.explain(err))
	case types.IsUnknown(result):
		return false, true, nil
	case result != types.True && result != types.False:
		return false, false, because("its value is not a boolean")
	}
	return result == types.True, false, nil
}

// explain does not repeat CEL's message, which may quote an argument.
func (r *Rule) explain(err error) string {
	if cause, isSafe := errors.AsType[operandError](err); isSafe {
		return string(cause)
	}
	switch key, missing := strings.CutPrefix(err.Error(), "no such key: "); {
	case missing && r.words[key]:
		return finding.Quote(key) + " is absent"
	case missing:
		return "a key is absent"
	case strings.Contains(err.Error(), "cost limit exceeded"):
		return "it is over the cost limit"
	case strings.HasPrefix(err.Error(), "no such overload"):
		return "a value has the wrong type"
	default:
		return "an operation failed on a value"
	}
}

// because words a cause as a clause for a refusal's message.
func because(format string, args ...any) *finding.Finding {
	return finding.New(finding.PolicyDenied, format, args...)
}

func (r *Rule) refusal(format string, args ...any) *finding.Finding {
	refusal := finding.New(finding.PolicyDenied, format, args...)
	refusal.Rule = r.Name
	return refusal
}

func notAllowed(rules []*Rule) *finding.Finding {
	var names []string
	var first *Rule
	var message string
	for _, rule := range rules {
		if rule.Allow {
			names, first, message = append(names, finding.Quote(rule.Name)), cmp.Or(first, rule), cmp.Or(message, rule.Message)
		}
	}
	message = cmp.Or(message, "No rule allows this request.")
	if len(names) == 1 {
		return first.refusal("%s (rule %s)", message, names[0])
	}
	return finding.New(finding.PolicyDenied, "%s (rules %s)", message, strings.Join(names, ", "))
}
