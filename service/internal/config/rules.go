package config

import (
	"errors"
	"regexp"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
)

// readRules adds to a profile's rules. The names that it already has are in named.
func (l *loader) readRules(into *[]*policy.Rule, named map[string]bool, n *node) error {
	for _, item := range n.list() {
		if item.kind == sequence { // an alias of a list of rules
			if err := l.readRules(into, named, item); err != nil {
				return err
			}
			continue
		}
		rule, err := l.readRule(item)
		if err != nil {
			return err
		}
		if named[rule.Name] {
			return item.fail("two rules are named %q", rule.Name)
		}
		named[rule.Name] = true
		*into = append(*into, rule)
	}
	return nil
}

var celString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)

func (l *loader) readRule(n *node) (*policy.Rule, error) {
	if rule := l.rulesByNode[n]; rule != nil {
		return rule, nil
	}
	rule := &policy.Rule{}
	var expression *node
	setExpression := func(value *node) error {
		expression = value
		return text(new(string))(value)
	}
	err := keys{"name": text(&rule.Name), "message": text(&rule.Message), "deny": setExpression, "allow": setExpression}.read(n)
	switch {
	case err != nil:
		return nil, err
	case rule.Name == "":
		return nil, n.fail("the rule has no name, by which its refusals are known")
	case expression == nil || n.has("deny") && n.has("allow"):
		return nil, n.fail("the rule %q must have an expression under either deny or allow", rule.Name)
	case !expression.block && strings.Contains(celString.ReplaceAllString(expression.text, ""), "//"):
		return nil, expression.fail("the rule %q has a // comment, which would swallow the lines that YAML joins to it; put the expression under |", rule.Name)
	}
	rule.Allow = n.has("allow")
	rule.Message = strings.TrimSpace(rule.Message)
	err = l.compile(rule, expression.text)
	if err == nil {
		l.rulesByNode[n] = rule
		return rule, nil
	}
	place := *expression
	if fault, located := errors.AsType[*policy.Error](err); located && place.block {
		place.line += fault.Line - 1
	}
	return nil, place.fail("the rule %q: %s", rule.Name, err)
}

// condition is all that a rule's program depends on.
type condition struct {
	expression string
	allow      bool
}

// compile gives a rule its program, which an earlier rule may already have.
func (l *loader) compile(rule *policy.Rule, expression string) error {
	key := condition{expression, rule.Allow}
	if earlier := l.rulesByCondition[key]; earlier != nil {
		*rule = earlier.Renamed(rule.Name, rule.Message)
		return nil
	}
	if err := rule.Compile(expression); err != nil {
		return err
	}
	l.rulesByCondition[key] = rule
	return nil
}
