package policy

import (
	"fmt"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// Rule is one expression. Call Compile before it is used.
type Rule struct {
	Name string
	// Allow is false for a deny rule.
	Allow bool
	// Message tells the client why. It may be empty.
	Message string

	program cel.Program
	costs   *costPlan
	// words are its string constants and member names, and folded the same under jsonrpc.Fold.
	words, folded map[string]bool
}

// Error is a fault in an expression.
type Error struct {
	// Line counts from 1, within the expression.
	Line    int
	Message string
}

func (e *Error) Error() string { return e.Message }

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("method", cel.StringType),
		cel.Variable("name", cel.StringType),
		cel.Variable("arguments", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("protocol_version", cel.StringType),
		cel.Variable("http_method", cel.StringType),
		cel.Variable("path", cel.StringType),
		cel.Variable("headers", cel.MapType(cel.StringType, cel.StringType)),
		cel.Variable("claims", cel.MapType(cel.StringType, cel.DynType)),
		cel.CrossTypeNumericComparisons(true),
		cel.OptionalTypes(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		ext.Strings(),
		cel.Lib(functions{}),
	)
})

// Compile type-checks an expression and makes it the rule's.
func (r *Rule) Compile(expression string) error {
	env, err := environment()
	if err != nil {
		return err
	}
	checked, issues := env.Compile(expression)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return &Error{Line: max(first.Location.Line(), 1), Message: strings.TrimSuffix(first.Message, " (in container '')")}
	}
	if result := checked.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return fmt.Errorf("the expression gives %s, not a boolean", result)
	}
	r.words, r.folded = map[string]bool{}, map[string]bool{}
	ast.PreOrderVisit(checked.NativeRep().Expr(), ast.NewExprVisitor(r.survey))
	if err := checkBounds(checked.NativeRep().Expr()); err != nil {
		return err
	}
	r.costs = planCosts(checked.NativeRep().Expr())
	r.program, err = env.Program(checked, cel.EvalOptions(cel.OptOptimize),
		cel.CustomDecoratorV2(meterPatterns), cel.CustomDecoratorV2(r.costs.decorate))
	return err
}

func (r *Rule) survey(node ast.Expr) {
	var word string
	switch node.Kind() {
	case ast.SelectKind:
		word = node.AsSelect().FieldName()
	case ast.LiteralKind:
		text, _ := node.AsLiteral().(types.String)
		word = string(text)
	}
	if word != "" {
		r.words[word], r.folded[jsonrpc.Fold(word)] = true, true
	}
}
