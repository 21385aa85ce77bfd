package policy

import (
	"fmt"
	"slices"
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
	// metered is false for a rule whose time is linear in its input. Counting its
	// cost would take longer than evaluating it.
	metered bool
	// unbounded names a function that it calls in a way that no limit could stop.
	unbounded string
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
		boundedSplit,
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
	if r.unbounded != "" {
		return fmt.Errorf("what %s is given must be a constant or come from claims, or a client could make it run for minutes", r.unbounded)
	}
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	if r.metered {
		options = append(options, cel.CostLimit(costLimit), cel.CostTracking(prices{}))
	}
	r.program, err = env.Program(checked, options...)
	return err
}

// linear lists the functions, besides the operators, whose time is linear in their input.
var linear = []string{
	"startsWith", "endsWith", "contains", "size", "lowerAscii", "upperAscii", "trim",
	"int", "uint", "double", "string", "bool", "type", "dyn", "or", "orValue", "hasValue", "value",
}

func (r *Rule) survey(node ast.Expr) {
	var word string
	switch node.Kind() {
	case ast.ComprehensionKind:
		r.metered = true
	case ast.CallKind:
		function, operands := node.AsCall().FunctionName(), node.AsCall().Args()
		operator := strings.ContainsAny(function, "_@")
		fixedPattern := function == "matches" && operands[len(operands)-1].Kind() == ast.LiteralKind
		r.metered = r.metered || !operator && !fixedPattern && !slices.Contains(linear, function)
		if sizedByClient(node.AsCall()) {
			r.unbounded = function
		}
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
