package catalog

import (
	"math"
	"strings"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// typeSet is a set of JSON types.
type typeSet uint8

const (
	stringType typeSet = 1 << iota
	integerType
	fractionType
	booleanType
	objectType
	arrayType
	nullType

	numberType = integerType | fractionType
	everyType  = nullType<<1 - 1
)

var typesByName = map[string]typeSet{
	"string": stringType, "number": numberType, "integer": integerType, "boolean": booleanType,
	"object": objectType, "array": arrayType, "null": nullType,
}

// typeWording has the words for every set, so that asking for them allocates nothing.
var typeWording = func() (wording [everyType + 1]string) {
	for set := range everyType {
		var names []string
		rest := set
		for _, name := range []string{"string", "number", "integer", "boolean", "object", "array", "null"} {
			if named := typesByName[name]; rest&named == named {
				names = append(names, name)
				rest &^= named
			}
		}
		wording[set] = strings.Join(names, " or ")
	}
	wording[0] = "no type"
	wording[everyType] = "any type"
	return wording
}()

func typeOf(value jsonrpc.Value) typeSet {
	switch {
	case value.IsNil():
		return nullType
	case value.IsString():
		return stringType
	case value.IsObject():
		return objectType
	case value.IsArray():
		return arrayType
	case !value.IsNumber():
		return booleanType
	case value.IsWhole():
		return integerType
	}
	return fractionType
}

// ownTypes returns the types that a schema's own keywords allow. A type that JSON Schema
// does not define says nothing.
func ownTypes(schema map[string]any) typeSet {
	var allowed typeSet
	for _, entry := range asList(schema["type"]) {
		name, _ := entry.(string)
		named, defined := typesByName[name]
		if !defined {
			return everyType
		}
		allowed |= named
	}
	if allowed == 0 {
		allowed = typesOfConstants(schema)
	}
	if allowed == 0 {
		return everyType
	}
	// Schemas that were made from OpenAPI 3.0 say it this way.
	if schema["nullable"] == true {
		allowed |= nullType
	}
	return allowed
}

func typesOfConstants(schema map[string]any) (found typeSet) {
	constants, _ := schema["enum"].([]any)
	if constant, given := schema["const"]; given {
		constants = []any{constant}
	}
	for _, constant := range constants {
		switch constant := constant.(type) {
		case string:
			found |= stringType
		case bool:
			found |= booleanType
		case float64:
			found |= integerType
			if constant != math.Trunc(constant) {
				found |= fractionType
			}
		case map[string]any:
			found |= objectType
		case []any:
			found |= arrayType
		default:
			found |= nullType
		}
	}
	return found
}

// asList reads a keyword that holds one value or a list of them.
func asList(value any) []any {
	if list, isList := value.([]any); isList || value == nil {
		return list
	}
	return []any{value}
}
