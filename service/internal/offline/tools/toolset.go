package tools

import (
	"fmt"

	"github.com/mcpverdict/mcpverdict/service/internal/core/catalog"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// toolset is all that a pin covers.
type toolset struct {
	tools map[string]catalog.Node
	// instructions has no Text if there are none.
	instructions catalog.Node
	// nameless counts the entries that no client could call.
	nameless int
}

// newToolset lets pages overlap, but not disagree.
func newToolset(pages []catalog.Page, instructions jsonrpc.Value) (toolset, error) {
	set := toolset{tools: map[string]catalog.Node{}}
	if instructions.IsString() && instructions != `""` {
		set.instructions = catalog.ReadDefinition(instructions)
	}
	for _, page := range pages {
		for _, definition := range page.Tools.Parts() {
			name, _ := definition.Member("name").Text()
			if name == "" {
				set.nameless++
				continue
			}
			tool := catalog.ReadDefinition(definition)
			if earlier, listed := set.tools[name]; listed && earlier.Digest() != tool.Digest() {
				return set, fmt.Errorf("tool %s is listed twice with different definitions", quote(name))
			}
			set.tools[name] = tool
		}
	}
	return set, nil
}
