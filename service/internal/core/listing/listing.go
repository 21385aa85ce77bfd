// Package listing edits the lists of tools, prompts, resources and templates in a server's answer.
//
// Edit walks a result, and asks what becomes of each item. Filter answers that for the rules.
package listing

import (
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/scratch"
)

// Kind is a kind of list, or a set of them.
type Kind uint8

// The kinds.
const (
	Tools Kind = 1 << iota
	Prompts
	Resources
	Templates

	// AllKinds is for an answer whose method is unknown.
	AllKinds = Tools | Prompts | Resources | Templates
)

// shape is how a kind of list is asked for and written.
type shape struct {
	kind Kind
	// member holds the list in a result, and key holds what a client uses an item by.
	method, member, key string
}

var shapes = [...]shape{
	{Tools, "tools/list", "tools", "name"},
	{Prompts, "prompts/list", "prompts", "name"},
	{Resources, "resources/list", "resources", "uri"},
	{Templates, "resources/templates/list", "resourceTemplates", "uriTemplate"},
}

// KindsFor returns the lists that the answer to a method may hold. An empty method is unknown.
func KindsFor(method string) Kind {
	if method == "" {
		return AllKinds
	}
	for i := range shapes {
		if shapes[i].method == method {
			return shapes[i].kind
		}
	}
	return 0
}

// Item is one element of a list. Its texts point into the answer.
type Item struct {
	Kind Kind
	// Name is a tool's or a prompt's name, a resource's URI, or a template. HasName is false if
	// the item has none that a request could carry.
	Name    string
	HasName bool
	// Text is the whole item.
	Text jsonrpc.Value
}

// Edits say what becomes of the parts of a result.
type Edits struct {
	// Lists are the kinds whose items go to Item.
	Lists Kind
	// Item returns the item's Text to keep it, other JSON to replace it, or nothing to drop it.
	Item func(Item) jsonrpc.Value
	// Members are edits of the result's own members.
	Members []Member
	// Private says that a page depends on who asked, so that its cacheScope becomes private.
	Private bool
	// Modern says that a page must have a cacheScope. A result with a resultType must in any case.
	Modern bool

	// MaxSize is how far the edits may make the answer grow, in bytes. Zero is no limit.
	MaxSize int
	// Budget is charged for the new answer while it is built. It may be nil.
	Budget scratch.Budget
}

// Member is the edit of one member of a result.
type Member struct {
	Name string
	// Edit is called once, with the value, which is empty if the member is absent. It returns that
	// to keep it, other JSON to set it, or nothing to remove it.
	Edit func(jsonrpc.Value) jsonrpc.Value
}
