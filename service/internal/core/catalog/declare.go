package catalog

import (
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// Following references and merging branches can multiply a schema's size, so both are
// bounded. What lies beyond a bound says nothing.
const (
	// freeMergeSteps is how many members may be merged, besides one for each byte of the schema.
	freeMergeSteps = 10_000
	// maxIndirection is how many $ref, allOf, anyOf and oneOf may lead to one value's schema.
	maxIndirection = 200
)

var pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")

// declarer turns one tool's schema into declarations. It makes each one empty and fills
// it in later, so that a schema may refer to itself.
type declarer struct {
	root       map[string]any
	mergeSteps int
	depth      int
	cost       *meter

	// bySchema is keyed by the address of a schema's map.
	bySchema map[uintptr]*Declaration
	// byParts is keyed by a merge's kind and the numbers of its parts.
	byParts map[string]*Declaration
	sources map[*Declaration]*source
	queue   []*Declaration
}

// source is what a declaration is made from: a schema, or else a merge of parts.
type source struct {
	number  int
	started bool
	schema  map[string]any
	kind    mergeKind
	parts   []*Declaration
}

// declare returns the declaration of a whole schema, whose text has the given size.
// It is incomplete if cost has an error afterwards.
func declare(root map[string]any, size int, cost *meter) *Declaration {
	d := declarer{
		root: root, mergeSteps: freeMergeSteps + size, cost: cost,
		bySchema: map[uintptr]*Declaration{}, byParts: map[string]*Declaration{}, sources: map[*Declaration]*source{},
	}
	whole := d.ofSchema(root)
	// The queue grows meanwhile. The values nearest the top come first, since rules read those.
	for i := 0; i < len(d.queue); i++ { //nolint:intrange // A range would read the length only once.
		d.filled(d.queue[i])
	}
	return whole
}

func (d *declarer) enqueue(from *source) *Declaration {
	d.cost.keep(declarationCost)
	declaration := new(Declaration)
	from.number = len(d.queue)
	d.sources[declaration] = from
	d.queue = append(d.queue, declaration)
	return declaration
}

func (d *declarer) ofSchema(node any) *Declaration {
	schema, isObject := node.(map[string]any)
	if !isObject {
		return nil
	}
	address := reflect.ValueOf(schema).Pointer()
	if d.bySchema[address] == nil {
		d.bySchema[address] = d.enqueue(&source{schema: schema})
	}
	return d.bySchema[address]
}

func (d *declarer) ofSchemas(nodes []any) []*Declaration {
	declarations := make([]*Declaration, len(nodes))
	for i, node := range nodes {
		declarations[i] = d.ofSchema(node)
	}
	return declarations
}

// filled returns a declaration's content. One that is met again while it is being filled
// is still empty, which ends a cycle.
func (d *declarer) filled(declaration *Declaration) Declaration {
	if declaration == nil {
		return Declaration{}
	}
	from := d.sources[declaration]
	if from.started || d.depth >= maxIndirection || d.cost.err != nil {
		return *declaration
	}
	from.started = true
	d.depth++
	if from.schema != nil {
		*declaration = d.readSchema(from.schema)
	} else {
		*declaration = d.merge(from.kind, d.allFilled(from.parts))
	}
	d.depth--
	return *declaration
}

func (d *declarer) allFilled(declarations []*Declaration) []Declaration {
	contents := make([]Declaration, len(declarations))
	for i, declaration := range declarations {
		contents[i] = d.filled(declaration)
	}
	return contents
}

func (d *declarer) readSchema(schema map[string]any) Declaration {
	parts := []Declaration{d.readOwnKeywords(schema)}
	if reference, given := schema["$ref"].(string); given {
		parts = append(parts, d.filled(d.ofSchema(d.resolve(reference))))
	}
	parts = append(parts, d.allFilled(d.ofSchemas(asList(schema["allOf"])))...)
	for _, keyword := range []string{"anyOf", "oneOf"} {
		branches := slices.DeleteFunc(slices.Clone(asList(schema[keyword])), func(branch any) bool { return branch == false })
		if len(branches) > 0 {
			parts = append(parts, d.merge(anyOf, d.allFilled(d.ofSchemas(branches))))
		}
	}
	merged := d.merge(allOf, parts)
	if schema["nullable"] == true {
		merged.forbidden &^= nullType
	}
	return merged
}

func (d *declarer) readOwnKeywords(schema map[string]any) Declaration {
	own := Declaration{forbidden: everyType &^ ownTypes(schema), element: d.readElement(schema)}
	if value, given := schema["default"]; given {
		// What was decoded from JSON always encodes.
		text, _ := json.Marshal(value, json.Deterministic(true))
		d.cost.keep(len(text))
		own.defaultValue = jsonrpc.Value(text)
	}

	_, hasProperties := schema["properties"]
	_, hasPatterns := schema["patternProperties"]
	additional, hasAdditional := schema["additionalProperties"]
	switch {
	case hasPatterns:
		own.naming = namesOpen
	case hasAdditional && additional != false:
		own.naming = namesOpen
		own.others = d.ofSchema(additional)
	case hasProperties:
		own.naming = namesListed
	}

	if properties, _ := schema["properties"].(map[string]any); len(properties) > 0 {
		d.cost.keep(membersCost(len(properties)))
		own.names = slices.Sorted(maps.Keys(properties))
		own.members = make(map[string]*Declaration, len(properties))
		for _, name := range own.names {
			own.members[name] = d.ofSchema(properties[name])
		}
	}
	return own
}

// readElement takes a tuple's element to be any of its positions.
func (d *declarer) readElement(schema map[string]any) *Declaration {
	positions, _ := schema["prefixItems"].([]any)
	rest := schema["items"]
	if tuple, isTuple := rest.([]any); isTuple {
		positions, rest = tuple, schema["additionalItems"]
	}
	choices := d.ofSchemas(positions)
	maxItems, hasMax := schema["maxItems"].(float64)
	endsThere := rest == false || hasMax && maxItems <= float64(len(positions))
	if !endsThere {
		choices = append(choices, d.ofSchema(rest))
	}
	return d.ofParts(anyOf, choices)
}

// resolve follows a JSON Pointer within the schema. Any other reference gives nil, since
// nothing is ever fetched.
func (d *declarer) resolve(reference string) any {
	fragment, isLocal := strings.CutPrefix(reference, "#")
	pointer, err := url.PathUnescape(fragment)
	steps := strings.Split(pointer, "/")
	if !isLocal || err != nil || steps[0] != "" {
		return nil
	}
	var node any = d.root
	for _, step := range steps[1:] {
		switch parent := node.(type) {
		case map[string]any:
			node = parent[pointerUnescaper.Replace(step)]
		case []any:
			index, err := strconv.Atoi(step)
			if err != nil || index < 0 || index >= len(parent) {
				return nil
			}
			node = parent[index]
		default:
			return nil
		}
	}
	return node
}
