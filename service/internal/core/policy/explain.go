package policy

// Explanation is what each rule says of one call.
type Explanation struct {
	// Method and Name may point into the request.
	Method, Name string
	Rules        []RuleValue
}

// RuleValue is the value of one rule's expression.
type RuleValue struct {
	Rule  *Rule
	Value Value
	// Cause says why, for ValueError. It holds no argument's value.
	Cause string
	// LackedClaims is true if the rule read claims and none came.
	LackedClaims bool
}

// Value is the word for how an expression came out.
type Value string

// The values.
const (
	ValueTrue    Value = "true"
	ValueFalse   Value = "false"
	ValueError   Value = "error"
	ValueDepends Value = "depends"
)

// Explain runs every rule on a call, where Check stops at the first that refuses.
func (e *Evaluation) Explain(rules []*Rule, call Call) Explanation {
	e.call = call
	e.values.callValues = callValues{}
	explanation := Explanation{Method: call.Method, Name: call.Name}
	for _, rule := range rules {
		result := e.evaluate(rule)
		value := RuleValue{Rule: rule, Value: ValueFalse, LackedClaims: result.lackedClaims}
		switch {
		case result.err != nil:
			value.Value, value.Cause = ValueError, explain(result.err).ClientMessage()
		case result.isUnknown:
			value.Value = ValueDepends
		case result.holds:
			value.Value = ValueTrue
		}
		explanation.Rules = append(explanation.Rules, value)
	}
	return explanation
}
