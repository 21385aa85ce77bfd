package policy

import (
	"regexp"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/mcpverdict/mcpverdict/service/internal/core/spelling"
)

// maxShortcutName is the longest name that a shortcut tests. The work on it is not metered.
const maxShortcutName = 256

// shortcut settles a rule by its leading tests, such as method == "tools/call", without
// entering CEL. It gives up at the first thing that it does not know, so whatever it
// settles is what CEL would have found.
type shortcut struct {
	// function is a logical operator, a test of text, or housekeeping. It is empty for any
	// other expression.
	function string
	// terms are the operands of a logical operator.
	terms []shortcut
	// A test holds if it holds for the variable and one of the constants.
	variable  string
	constants []string
	pattern   *regexp.Regexp
}

func newShortcut(node ast.Expr) shortcut {
	if node.AsIdent() == variableHousekeeping {
		return shortcut{function: variableHousekeeping}
	}
	if node.Kind() != ast.CallKind {
		return shortcut{}
	}
	operands := operandsOf(node.AsCall())
	switch function := node.AsCall().FunctionName(); function {
	case operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot:
		logic := shortcut{function: function}
		for _, operand := range operands {
			logic.terms = append(logic.terms, newShortcut(operand))
		}
		return logic
	case operators.Equals:
		return newEqualityShortcut(operands[0], operands[1])
	case operators.NotEquals:
		return shortcut{function: operators.LogicalNot, terms: []shortcut{newEqualityShortcut(operands[0], operands[1])}}
	case operators.In:
		if operands[1].Kind() == ast.ListKind {
			return newTextShortcut(operators.Equals, operands[0], operands[1].AsList().Elements())
		}
	case overloads.StartsWith, overloads.EndsWith, overloads.Contains, overloads.Matches:
		return newTextShortcut(function, operands[0], operands[1:])
	}
	return shortcut{}
}

func newEqualityShortcut(left, right ast.Expr) shortcut {
	if left.Kind() == ast.LiteralKind {
		left, right = right, left
	}
	return newTextShortcut(operators.Equals, left, []ast.Expr{right})
}

func newTextShortcut(function string, subject ast.Expr, constants []ast.Expr) shortcut {
	test := shortcut{function: function, variable: subject.AsIdent()}
	if !slices.Contains([]string{variableMethod, variableName, variableHTTPMethod, variableVersion}, test.variable) {
		return shortcut{}
	}
	for _, constant := range constants {
		text, isText := constant.AsLiteral().(types.String)
		if !isText {
			return shortcut{}
		}
		test.constants = append(test.constants, string(text))
	}
	if function == overloads.Matches {
		var err error
		if test.pattern, err = regexp.Compile(test.constants[0]); err != nil {
			return shortcut{}
		}
	}
	return test
}

func (s *shortcut) settle(e *Evaluation) (holds, isSettled bool) {
	switch s.function {
	case "":
		return false, false
	case variableHousekeeping:
		return e.call.Housekeeping, true
	case operators.LogicalNot:
		holds, isSettled = s.terms[0].settle(e)
		return !holds, isSettled
	case operators.LogicalAnd, operators.LogicalOr:
		decisive := s.function == operators.LogicalOr
		for i := range s.terms {
			holds, isSettled = s.terms[i].settle(e)
			if !isSettled || holds == decisive {
				break
			}
		}
		return holds, isSettled
	}
	return s.settleTest(e)
}

func (s *shortcut) settleTest(e *Evaluation) (holds, isSettled bool) {
	text := e.plainVariable(s.variable)
	if len(text) > maxShortcutName || e.isUnknown(s.variable) {
		return false, false
	}
	if s.pattern != nil {
		holds = s.pattern.MatchString(text)
	} else {
		holds = slices.ContainsFunc(s.constants, func(constant string) bool { return testPlainly(s.function, text, constant) })
	}
	if s.variable != variableName || !e.nameHasReadings() {
		return holds, true
	}
	name := e.nameText()
	switch {
	case !name.isPlain:
		return false, false
	case holds:
		return true, true
	case s.pattern != nil:
		return false, name.kind == spelling.Name
	}
	isNearMiss := func(constant string) bool {
		return name.isNearMiss(textTest{function: s.function, other: constant}, false)
	}
	return false, !slices.ContainsFunc(s.constants, isNearMiss)
}
