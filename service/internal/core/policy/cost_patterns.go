package policy

import (
	"errors"
	"regexp/syntax"

	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/mcpverdict/mcpverdict/service/internal/core/pattern"
)

const (
	// Compiling is paid for by the byte before it starts, and by the instruction afterwards.
	stepsPerPatternByte, stepsPerInstruction = 5000, 1000
	// stepsBeforeKeeping is how much work a request does before it keeps a constant pattern's matcher.
	stepsBeforeKeeping = 200_000
)

// matches tests text against a pattern and pays for it. The compiled pattern is nil unless
// the expression is a constant of the rule.
func (m *meter) matches(text, expression string, compiled *pattern.Pattern) ref.Val {
	matcher := &pattern.Matcher{Pattern: compiled}
	if compiled == nil || !compiled.IsSmall(text) || m.spent > stepsBeforeKeeping {
		var err error
		if matcher, err = m.keptMatcher(expression, compiled); err != nil {
			return types.WrapErr(err)
		}
	}
	found, finished := matcher.Match(text, m)
	if !finished {
		m.spendOrStop(maxSteps)
	}
	return types.Bool(found)
}

func (m *meter) keptMatcher(expression string, compiled *pattern.Pattern) (*pattern.Matcher, error) {
	m.spendOrStop(len(expression))
	if kept := m.matchers[expression]; kept != nil {
		return kept, nil
	}
	if compiled == nil {
		m.spendOrStop(stepsPerPatternByte * (len(expression) + 1))
		var err error
		if compiled, err = pattern.Compile(expression); err != nil {
			return nil, patternFault(err)
		}
		m.spendOrStop(stepsPerInstruction * compiled.Size())
	}
	if m.matchers == nil {
		m.matchers = map[string]*pattern.Matcher{}
	}
	m.matchers[expression] = &pattern.Matcher{Pattern: compiled}
	return m.matchers[expression], nil
}

// patternFault says what is wrong with a pattern without quoting it, since it may be a claim.
func patternFault(err error) error {
	if fault, isSyntax := errors.AsType[*syntax.Error](err); isSyntax {
		return operandError("a pattern is not valid: " + fault.Code.String())
	}
	return err
}

// meterPatterns is a decorator that takes the place of CEL's matches, which cannot be stopped.
func meterPatterns(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, isCall := node.(interpreter.InterpretableCall)
	if !isCall || call.Function() != overloads.Matches {
		return node, nil
	}
	metered := &matchesNode{id: call.ID(), text: call.Args()[0], expression: call.Args()[1]}
	var err error
	if constant, isConstant := metered.expression.(interpreter.InterpretableConst); isConstant {
		expression, _ := textOf(constant.Value())
		metered.compiled, err = pattern.Compile(expression)
	}
	return metered, err
}

type matchesNode struct {
	id               int64
	text, expression interpreter.InterpretableV2
	compiled         *pattern.Pattern
}

func (n *matchesNode) ID() int64 { return n.id }

func (n *matchesNode) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	left, right := n.text.Exec(frame), n.expression.Exec(frame)
	text, isText := textOf(left)
	if !isText {
		return types.MaybeNoSuchOverloadErr(left)
	}
	expression, isText := textOf(right)
	if !isText {
		return types.MaybeNoSuchOverloadErr(right)
	}
	return meterOf(frame).matches(text, expression, n.compiled)
}

func (n *matchesNode) Eval(activation interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(activation, n.Exec)
}
