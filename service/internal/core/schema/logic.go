package schema

import "github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"

// This file has the keywords that apply further schemas to the same value.

func (c *Checker) checkLogic(rules *logicRules, value jsonrpc.Value, evaluated marks) *fault {
	var found *fault
	if rules.ref != nil {
		found = c.checkRef(rules.ref, value, evaluated)
	}
	for i := 0; i < len(rules.allOf) && found == nil; i++ {
		found = c.check(rules.allOf[i], value, evaluated)
	}
	if found == nil && rules.anyOf != nil {
		found = c.checkForms(rules.anyOf, false, value, evaluated)
	}
	if found == nil && rules.oneOf != nil {
		outer := c.role
		c.role = max(outer, counted)
		found = c.checkForms(rules.oneOf, true, value, evaluated)
		c.role = outer
	}
	if found == nil && rules.condition != nil {
		found = c.checkCondition(rules, value, evaluated)
	}
	if found == nil && rules.not != nil {
		if fits, isSure := c.ask(rules.not, value, nil); fits && isSure {
			return c.fail(phrase(`must not fit the schema under "not"`))
		}
	}
	return found
}

// try is check for a subschema that may fail without failing its parent.
func (c *Checker) try(n *node, value jsonrpc.Value, evaluated marks) (found *fault, isSure bool) {
	var own marks
	if evaluated != nil {
		own = c.newMarks(len(evaluated))
		defer c.freeMarks(own)
	}
	doubts := c.doubts
	found = c.check(n, value, own)
	if found == nil {
		evaluated.add(own)
	} else {
		c.doubts = doubts
	}
	return found, c.doubts == doubts
}

// ask reports whether a value fits a subschema that it need not fit.
func (c *Checker) ask(n *node, value jsonrpc.Value, evaluated marks) (fits, isSure bool) {
	outer := c.role
	c.role = questioned
	found, isSure := c.try(n, value, evaluated)
	c.role = outer
	return found == nil, isSure
}

// checkForms applies anyOf, or oneOf if onlyOne.
func (c *Checker) checkForms(forms []*node, onlyOne bool, value jsonrpc.Value, evaluated marks) *fault {
	var misses nearestMiss
	possible, certain := 0, 0
	for _, form := range forms {
		found, isSure := c.try(form, value, evaluated)
		switch {
		case c.stopped != running:
			return halted
		case found != nil:
			misses.add(found)
			continue
		case !onlyOne && evaluated == nil:
			return nil
		case isSure:
			certain++
		}
		possible++
	}
	switch {
	case possible == 0:
		return c.explain(misses)
	case onlyOne && certain > 1:
		return c.fail(phrase(`fits more than one of the forms under "oneOf"`))
	}
	return nil
}

func (c *Checker) checkCondition(rules *logicRules, value jsonrpc.Value, evaluated marks) *fault {
	fits, isSure := c.ask(rules.condition, value, evaluated)
	branch := rules.otherwise
	if fits {
		branch = rules.then
	}
	if branch == nil || !isSure {
		return nil
	}
	return c.check(branch, value, evaluated)
}

// visit is a value at the target of a $ref.
type visit struct {
	target *node
	value  jsonrpc.Value
	role   role
}

type outcome struct {
	fault  *fault
	doubts int
}

// checkRef remembers costly outcomes. Forms that share a target would otherwise take time
// that is exponential in their depth.
func (c *Checker) checkRef(target *node, value jsonrpc.Value, evaluated marks) *fault {
	if evaluated != nil {
		return c.check(target, value, evaluated)
	}
	key := visit{target, value, c.role}
	if c.remembered != nil {
		c.Spend(stepsPerPart + len(value)/4)
		if known, isKnown := c.remembered[key]; isKnown {
			c.doubts += min(known.doubts, 1)
			return known.fault
		}
	}
	const costlySteps, costlyStepsPerByte, outcomeBytes = 5000, 100, 512
	steps, doubts := c.stepsLeft, c.doubts
	found := c.check(target, value, nil)
	if steps-c.stepsLeft > costlySteps+costlyStepsPerByte*len(value) && c.Keep(outcomeBytes+faultBytes*found.depth()) {
		if c.remembered == nil {
			c.remembered = map[visit]outcome{}
		}
		c.remembered[key] = outcome{found, c.doubts - doubts}
	}
	return found
}
