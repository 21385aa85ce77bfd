package policy

import (
	"path"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
)

// functions is the library of what rules can call besides CEL's own and its string extension.
type functions struct{}

func (functions) CompileOptions() []cel.EnvOption {
	options := []cel.EnvOption{
		ext.Network(),
		cel.Function("under",
			cel.MemberOverload("string_under_string", []*cel.Type{cel.StringType, cel.StringType}, cel.BoolType, cel.BinaryBinding(under))),
		cel.ASTValidators(directoryLiterals{}),
	}
	options = append(options, addressFunctions()...)
	return append(options, urlFunctions()...)
}

func (functions) ProgramOptions() []cel.ProgramOption { return nil }

// operandError says what is wrong with an operand. It never holds the operand, so a
// refusal may repeat it.
type operandError string

func (e operandError) Error() string { return string(e) }

// textOf returns the text of any value that CEL takes for a string.
func textOf(value ref.Val) (text string, isText bool) {
	if plain, isPlain := value.(types.String); isPlain {
		return string(plain), true
	}
	if value.Type() != types.StringType {
		return "", false
	}
	text, isText = value.Value().(string)
	return text, isText
}

// onText binds a function of one string. CEL has checked the operand's type by then.
func onText(function func(text string) ref.Val) cel.OverloadOpt {
	return cel.UnaryBinding(func(operand ref.Val) ref.Val {
		text, _ := textOf(operand)
		return function(text)
	})
}

func under(file, directory ref.Val) ref.Val {
	inner, err := cleanPath(file)
	if err != nil {
		return types.WrapErr(err)
	}
	outer, err := cleanPath(directory)
	if err != nil {
		return types.WrapErr(err)
	}
	rest, begins := strings.CutPrefix(inner, outer)
	return types.Bool(begins && (rest == "" || rest[0] == '/' || outer == "/"))
}

// directoryLiterals refuses a rule whose constant directory would make every call an error.
type directoryLiterals struct{}

func (directoryLiterals) Name() string { return "mcpverdict.under" }

func (directoryLiterals) Validate(_ *cel.Env, _ cel.ValidatorConfig, checked *ast.AST, issues *cel.Issues) {
	for _, call := range ast.MatchDescendants(ast.NavigateAST(checked), ast.FunctionMatcher(functionUnder)) {
		directory := call.AsCall().Args()[0]
		if directory.Kind() != ast.LiteralKind {
			continue
		}
		if _, err := cleanPath(directory.AsLiteral()); err != nil {
			issues.ReportErrorAtID(directory.ID(), "%s", err)
		}
	}
}

// cleanPath resolves the empty and dot segments of an absolute path.
func cleanPath(value ref.Val) (string, error) {
	text, _ := textOf(value)
	switch {
	case strings.ContainsAny(text, "\\\x00"):
		return "", operandError("a path given to under has a backslash or a NUL")
	case !path.IsAbs(text):
		return "", operandError("a path given to under is relative, and must begin with /")
	}
	return path.Clean(text), nil
}
