package policy

import (
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// This file has the variable tool, which holds the catalog's hints.

const methodCallTool = "tools/call"

// The members of tool.
const (
	hintDestructive = "destructive"
	hintIdempotent  = "idempotent"
	hintOpenWorld   = "open_world"
	hintReadOnly    = "read_only"
)

var hintNames = []string{hintDestructive, hintIdempotent, hintOpenWorld, hintReadOnly}

// hint is false if no tool is called, so that a bare hint neither allows nor denies other methods.
func (c *Call) hint(name string) bool {
	if c.Method != methodCallTool {
		return false
	}
	switch name {
	case hintReadOnly:
		return c.Hints.ReadOnly
	case hintDestructive:
		return !c.Hints.NonDestructive
	case hintIdempotent:
		return c.Hints.Idempotent
	}
	return !c.Hints.ClosedWorld
}

// hintTable is a Call as the variable tool shows it.
type hintTable Call

func (t *hintTable) find(key string) ref.Val {
	if !slices.Contains(hintNames, key) {
		return nil
	}
	return types.Bool((*Call)(t).hint(key))
}

func (*hintTable) has(key string) ref.Val { return types.Bool(slices.Contains(hintNames, key)) }

func (*hintTable) keys() []string { return hintNames }

func (*hintTable) size() int { return len(hintNames) }

// checkHintName refuses a member that tool does not have, since a misspelt hint would fail every call.
func (r *rewriter) checkHintName(node ast.Expr, name string) {
	if r.err != nil || slices.Contains(hintNames, name) {
		return
	}
	line := r.checked.SourceInfo().GetStartLocation(node.ID()).Line()
	r.err = &Error{Line: max(line, 1), Message: fmt.Sprintf("tool has no member %q; its members are %s", name, strings.Join(hintNames, ", "))}
}
