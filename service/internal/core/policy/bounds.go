package policy

import (
	"fmt"
	"maps"
	"slices"

	"cel.dev/cel-go/common/ast"
)

// multiplying lists the functions whose time or output is the product of their operands' sizes.
var multiplying = []string{"matches", "indexOf", "lastIndexOf", "replace", "join", "format"}

// checkBounds refuses a rule in which a client could choose both factors of such a product.
func checkBounds(expression ast.Expr) error {
	var bounds boundsCheck
	bounds.fromClient(expression, trusted{"claims": true})
	if bounds.unbounded != "" {
		return fmt.Errorf("what %s is given must be a constant or come from claims, since a client must not choose both of its operands", bounds.unbounded)
	}
	return nil
}

// trusted says which variables in scope hold nothing that a client chose.
type trusted map[string]bool

func (t trusted) with(name string, isTrusted bool) trusted {
	inner := maps.Clone(t)
	inner[name] = isTrusted
	return inner
}

type boundsCheck struct {
	// unbounded names a function whose operands a client could both choose.
	unbounded string
}

// fromClient reports whether a client has a say in a node's value. It checks every call below it.
func (b *boundsCheck) fromClient(node ast.Expr, scope trusted) bool {
	var parts []ast.Expr
	switch node.Kind() {
	case ast.IdentKind:
		// A leading dot gets past a loop variable of the same name.
		return !scope[node.AsIdent()] && node.AsIdent() != ".claims"
	case ast.ComprehensionKind:
		return b.loopFromClient(node.AsComprehension(), scope)
	case ast.CallKind:
		return b.callFromClient(node.AsCall(), scope)
	case ast.SelectKind:
		parts = append(parts, node.AsSelect().Operand())
	case ast.ListKind:
		parts = node.AsList().Elements()
	case ast.MapKind:
		for _, entry := range node.AsMap().Entries() {
			parts = append(parts, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	case ast.StructKind:
		for _, field := range node.AsStruct().Fields() {
			parts = append(parts, field.AsStructField().Value())
		}
	}
	return slices.Contains(b.eachFromClient(parts, scope), true)
}

func (b *boundsCheck) eachFromClient(nodes []ast.Expr, scope trusted) []bool {
	chosen := make([]bool, len(nodes))
	for i, node := range nodes {
		chosen[i] = b.fromClient(node, scope)
	}
	return chosen
}

func (b *boundsCheck) callFromClient(call ast.CallExpr, scope trusted) bool {
	chosen := b.eachFromClient(operandsOf(call), scope)
	if function := call.FunctionName(); slices.Contains(multiplying, function) {
		factors := chosen[1:]
		if function == "format" {
			factors = chosen[:1]
		}
		if slices.Contains(factors, true) {
			b.unbounded = function
		}
	}
	return slices.Contains(chosen, true)
}

func (b *boundsCheck) loopFromClient(loop ast.ComprehensionExpr, scope trusted) bool {
	elements := b.fromClient(loop.IterRange(), scope)
	start := b.fromClient(loop.AccuInit(), scope)
	inner := scope.with(loop.AccuVar(), !start).with(loop.IterVar(), !elements)
	step := b.fromClient(loop.LoopStep(), inner)
	chosen := elements || start || step
	result := b.fromClient(loop.Result(), scope.with(loop.AccuVar(), !chosen))
	return chosen || result
}
