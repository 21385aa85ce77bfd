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

// hintSet has a bit for each of hintNames.
type hintSet uint8

// hintTrial stands in for the hints where no tool is called.
type hintTrial struct{ supposed, read hintSet }

// evaluateWithoutTool tries a rule on each value of the hints that it reads. The rule holds only
// if it holds for all, so neither a hint nor its negation allows or denies another method.
func (e *Evaluation) evaluateWithoutTool(rule *Rule) ruleResult {
	e.trial = hintTrial{}
	result := e.evaluateOnce(rule)
	for e.trial.supposed < e.trial.read && result.mayCount(rule) && !e.exhausted() {
		e.trial.supposed++
		if e.trial.supposed&^e.trial.read != 0 {
			continue // It differs from an earlier trial only in a hint that was not read.
		}
		if next := e.evaluateOnce(rule); result.holds || next.isUnknown || !next.mayCount(rule) || e.exhausted() {
			result = next
		}
	}
	return result
}

// mayCount is false for a result that is certain to leave the call to the other rules.
func (r ruleResult) mayCount(rule *Rule) bool {
	return r.holds || r.isUnknown || r.err != nil && !rule.Allow
}

func (e *Evaluation) hint(name string) bool {
	if e.call.Method != methodCallTool {
		bit := hintSet(1) << slices.Index(hintNames, name)
		e.trial.read |= bit
		return e.trial.supposed&bit != 0
	}
	switch name {
	case hintReadOnly:
		return e.call.Hints.ReadOnly
	case hintDestructive:
		return !e.call.Hints.NonDestructive
	case hintIdempotent:
		return e.call.Hints.Idempotent
	}
	return !e.call.Hints.ClosedWorld
}

// hintTable is an Evaluation as the variable tool shows it.
type hintTable Evaluation

func (t *hintTable) find(key string) ref.Val {
	if !slices.Contains(hintNames, key) {
		return nil
	}
	return types.Bool((*Evaluation)(t).hint(key))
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
