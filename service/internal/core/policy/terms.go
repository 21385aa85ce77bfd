package policy

import (
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// To CEL, "error || unknown" is unknown. As a deny rule it can only be true or an error, and
// both refuse. This file finds such refusals, or else a near miss would pass as a subscription
// where its plain form does not.

// markTerms tells each term of a rewritten rule's outermost logic which of its results counts
// against the call.
func (r *rewriter) markTerms(node ast.Expr, refusing types.Bool) {
	call := node.AsCall()
	switch function := call.FunctionName(); {
	case function == operators.LogicalAnd, function == operators.LogicalOr:
		for _, term := range call.Args() {
			r.markTerms(term, refusing)
		}
	case function == operators.LogicalNot:
		r.markTerms(call.Args()[0], !refusing)
	case function == placeholder:
		r.operations[node.ID()].refusing = refusing
	case node.Kind() == ast.CallKind, node.Kind() == ast.ComprehensionKind:
		r.wrap(node, functionBoolean, operand{})
		r.operations[node.ID()].refusing = refusing
	}
}

// failTerm returns the value of a term that has erred.
func (e *Evaluation) failTerm(err *types.Err, refusing ref.Val) ref.Val {
	if e.termError == nil {
		e.termError = err
	}
	if e.errorsRefuse {
		return refusing
	}
	return err
}

// certainError runs a rule again that was unknown and had a term that erred. It returns that
// error if nothing that is unknown can outweigh it.
func (e *Evaluation) certainError(rule *Rule) error {
	e.errorsRefuse = true
	e.Spend(rule.costs.steps)
	value, _, _ := rule.program.Eval((*variables)(e))
	switch {
	case e.exhausted():
		return errTooCostly
	case value == types.Bool(!rule.Allow):
		return e.termError
	}
	return nil
}
