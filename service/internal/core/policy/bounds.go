package policy

import (
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// CEL counts a call's cost after it has returned. This file bounds the calls that
// could run away before that.

// multiplying lists the functions whose time is the product of their operands' sizes.
var multiplying = []string{"matches", "indexOf", "lastIndexOf", "replace", "join"}

// sizedByClient reports whether a client could choose both factors of such a product.
func sizedByClient(call ast.CallExpr) (found bool) {
	operands := call.Args()
	switch {
	case call.FunctionName() == "format":
		operands = []ast.Expr{call.Target()}
	case !slices.Contains(multiplying, call.FunctionName()):
		return false
	case !call.IsMemberFunction():
		operands = operands[1:]
	}
	for _, operand := range operands {
		ast.PreOrderVisit(operand, ast.NewExprVisitor(func(node ast.Expr) {
			found = found || node.Kind() == ast.IdentKind && node.AsIdent() != "claims"
		}))
	}
	return found
}

// boundedSplit takes the place of the extension's, whose result can be many times the size of the body.
var boundedSplit = cel.Function("split",
	cel.MemberOverload("string_split_string", []*cel.Type{cel.StringType, cel.StringType}, cel.ListType(cel.StringType),
		cel.BinaryBinding(func(text, separator ref.Val) ref.Val {
			whole, at := string(text.(types.String)), string(separator.(types.String))
			if strings.Count(whole, at) > maxParts {
				return types.NewErrFromString("cost limit exceeded")
			}
			return types.NewStringList(types.DefaultTypeAdapter, strings.Split(whole, at))
		})))
