package schema

import "github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"

// Some servers ignore case, _ or - in a name. Where a schema asks about a member to decide what
// else it demands, such a look-alike would give one answer here and another at the server.

// findLookAlike notes a name that the schema asks about, if the object has a look-alike of it.
func (c *Checker) findLookAlike(rules *objectRules, object jsonrpc.Value) {
	var asked [3]map[string]string
	asked[0] = rules.foldedTriggers
	if c.role != demanded {
		asked[1] = rules.foldedRequired
	}
	if c.role == questioned {
		asked[2] = rules.folded
	}
	if len(asked[0])+len(asked[1])+len(asked[2]) == 0 || !c.Spend(stepsPerByte*len(object)) {
		return
	}
	for name := range object.Parts() {
		if !c.Spend(stepsPerPart) || c.schema.declared[name] || !c.Spend(stepsPerPart*len(name)) {
			continue
		}
		loose := jsonrpc.LooseName(name)
		for _, names := range asked {
			if meant, isAsked := names[loose]; isAsked {
				c.misspelt = &meant
				return
			}
		}
	}
}

// declare enters a name that the schema spells out, in a map that it makes on first use.
func (c *compiler) declare(folded *map[string]string, name string) {
	if *folded == nil {
		c.hold(mapBytes)
		*folded = map[string]string{}
	}
	c.hold(2*entryBytes + len(name))
	(*folded)[jsonrpc.LooseName(name)] = name
	c.schema.declared[name] = true
}
