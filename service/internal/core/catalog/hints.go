package catalog

import "github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"

// Hints is what a tool's annotations say of it. The zero value has the specification's defaults.
type Hints struct {
	ReadOnly, NonDestructive, Idempotent, ClosedWorld bool
}

// readHints keeps the default for a hint that is no boolean, or that is given twice.
func readHints(definition jsonrpc.Value) Hints {
	annotations, _ := soleMember(definition, "annotations")
	says := func(name string, value jsonrpc.Value) bool {
		hint, _ := soleMember(annotations, name)
		return hint == value
	}
	readOnly := says("readOnlyHint", "true")
	return Hints{
		ReadOnly:       readOnly,
		NonDestructive: readOnly || says("destructiveHint", "false"),
		Idempotent:     says("idempotentHint", "true"),
		ClosedWorld:    says("openWorldHint", "false"),
	}
}
