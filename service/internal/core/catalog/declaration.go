package catalog

import (
	"iter"
	"slices"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// Declaration is what a tool's schema says of one value, with $ref, allOf, anyOf and
// oneOf already followed. A nil *Declaration says nothing, so it allows everything.
// It is immutable, and no lookup allocates.
type Declaration struct {
	// forbidden holds the types that the value may not have.
	forbidden typeSet
	naming    naming
	members   map[string]*Declaration
	// names has the keys of members, sorted.
	names []string
	// others describes the members that are not declared.
	others       *Declaration
	element      *Declaration
	defaultValue jsonrpc.Value
}

// naming is what a schema says of the names that an object may have. Under allOf the
// greatest one holds.
type naming uint8

const (
	namesUnstated naming = iota
	namesListed
	namesOpen
)

// Member returns the declaration of an object's member, and whether the schema declares
// that name. For any other name it returns what additionalProperties says, if anything.
func (d *Declaration) Member(name string) (member *Declaration, declared bool) {
	if d == nil {
		return nil, false
	}
	member, declared = d.members[name]
	if !declared {
		return d.others, false
	}
	return member, true
}

// TakesAnyName reports whether an object may have members that are not declared.
func (d *Declaration) TakesAnyName() bool { return d == nil || d.naming != namesListed }

// Names yields the declared names of an object's members, in sorted order.
func (d *Declaration) Names() iter.Seq[string] {
	var names []string
	if d != nil {
		names = d.names
	}
	return slices.Values(names)
}

// Element returns the declaration of an array's elements.
func (d *Declaration) Element() *Declaration {
	if d == nil {
		return nil
	}
	return d.element
}

// Allows reports whether a value has a declared JSON type. An integer may be spelt 3.0.
func (d *Declaration) Allows(value jsonrpc.Value) bool {
	return d == nil || d.forbidden&typeOf(value) == 0
}

// AllowsNull reports whether the value may be null.
func (d *Declaration) AllowsNull() bool { return d.Allows("null") }

// TypeNames words the declared types for a message, such as "integer or null".
func (d *Declaration) TypeNames() string {
	if d == nil {
		return typeWording[everyType]
	}
	return typeWording[everyType&^d.forbidden]
}

// Default returns the value that the server uses when none is sent, or "" if none is declared.
func (d *Declaration) Default() jsonrpc.Value {
	if d == nil {
		return ""
	}
	return d.defaultValue
}
