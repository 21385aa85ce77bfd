package schema

import (
	"slices"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// types is a set of JSON types.
type types uint8

const (
	typeString types = 1 << iota
	typeNumber
	typeInteger
	typeBoolean
	typeObject
	typeArray
	typeNull
)

// These are in the order of the bits.
var (
	typeNames   = []string{"string", "number", "integer", "boolean", "object", "array", "null"}
	typePhrases = []string{"a string", "a number", "an integer", "a boolean", "an object", "an array", "null"}
)

// typeNamed returns the empty set for a name that JSON Schema lacks.
func typeNamed(name string) types {
	if bit := slices.Index(typeNames, name); bit >= 0 {
		return 1 << bit
	}
	return 0
}

// typeOf never returns typeInteger.
func typeOf(value jsonrpc.Value) types {
	switch value[0] {
	case '"':
		return typeString
	case '{':
		return typeObject
	case '[':
		return typeArray
	case 't', 'f':
		return typeBoolean
	case 'n':
		return typeNull
	}
	return typeNumber
}

func (t types) allows(value jsonrpc.Value) bool {
	return t == 0 || t&typeOf(value) != 0 || t&typeInteger != 0 && value.IsWhole()
}

func (t types) String() string {
	var phrases []string
	for bit, phrase := range typePhrases {
		if t&(1<<bit) != 0 {
			phrases = append(phrases, phrase)
		}
	}
	return strings.Join(phrases, " or ")
}
