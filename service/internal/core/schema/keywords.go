package schema

import (
	"errors"
	"math"
	"strconv"

	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// keywordReader puts a keyword in its node. Its error says why the keyword is not checked.
type keywordReader func(c *compiler, n *node, keyword *source) error

// keywords has those of every draft from 4 to 2020-12 that can refuse a value.
var keywords = map[string]keywordReader{
	"type": readType, "nullable": readNullable, "enum": readEnum, "const": readConst, "pattern": readPattern,

	"minimum": readBound, "maximum": readBound, "exclusiveMinimum": readBound, "exclusiveMaximum": readBound, "multipleOf": readBound,

	"minLength": readSize(typeString, false), "maxLength": readSize(typeString, true),
	"minItems": readSize(typeArray, false), "maxItems": readSize(typeArray, true),
	"minProperties": readSize(typeObject, false), "maxProperties": readSize(typeObject, true),

	"properties": readProperties, "patternProperties": readPatternProperties, "required": readRequired,
	"dependencies": readDependencies, "dependentRequired": readDependencies, "dependentSchemas": readDependencies,
	"additionalProperties":  readOne(func(n *node) **node { return &part(&n.object).additional }),
	"unevaluatedProperties": readOne(func(n *node) **node { return &part(&n.object).unevaluated }),
	"propertyNames":         readOne(func(n *node) **node { return &part(&n.object).names }),

	"items": readItems, "additionalItems": readAdditionalItems, "contains": readContains, "uniqueItems": readUniqueItems,
	"prefixItems":      readList(func(n *node) *[]*node { return &part(&n.array).prefix }),
	"unevaluatedItems": readOne(func(n *node) **node { return &part(&n.array).unevaluated }),

	"$ref": readRef, "$dynamicRef": readDynamicRef, "$recursiveRef": readDynamicRef,
	"allOf": readList(func(n *node) *[]*node { return &part(&n.logic).allOf }),
	"anyOf": readList(func(n *node) *[]*node { return &part(&n.logic).anyOf }),
	"oneOf": readList(func(n *node) *[]*node { return &part(&n.logic).oneOf }),
	"not":   readOne(func(n *node) **node { return &part(&n.logic).not }),
	"if":    readOne(func(n *node) **node { return &part(&n.logic).condition }),
	"then":  readOne(func(n *node) **node { return &part(&n.logic).then }),
	"else":  readOne(func(n *node) **node { return &part(&n.logic).otherwise }),
}

var (
	errNotArray  = errors.New("it is not an array")
	errNotObject = errors.New("it is not an object")
	errNotString = errors.New("it is not a string")
	errNotCount  = errors.New("it is not a whole number of zero or more")
)

func readOne(place func(*node) **node) keywordReader {
	return func(c *compiler, n *node, keyword *source) error {
		*place(n) = c.subschema(keyword)
		return nil
	}
}

func readList(place func(*node) *[]*node) keywordReader {
	return func(c *compiler, n *node, keyword *source) error {
		if !keyword.text.IsArray() {
			return errNotArray
		}
		*place(n) = c.subschemas(keyword)
		return nil
	}
}

func (c *compiler) subschemas(list *source) []*node {
	var nodes []*node
	for _, item := range c.open(list).parts {
		nodes = append(nodes, c.subschema(item))
	}
	c.hold(8 * cap(nodes))
	return nodes
}

func readType(c *compiler, n *node, keyword *source) error {
	names := []*source{keyword}
	if keyword.text.IsArray() {
		names = c.open(keyword).parts
	}
	for _, name := range names {
		text, _ := name.text.Text()
		if typeNamed(text) == 0 {
			n.types = 0
			return errors.New("it names a type that JSON Schema lacks")
		}
		n.types |= typeNamed(text)
	}
	return nil
}

func readNullable(_ *compiler, n *node, keyword *source) error {
	n.nullable = keyword.text == "true"
	return nil
}

func readEnum(c *compiler, n *node, keyword *source) error {
	if !keyword.text.IsArray() {
		return errNotArray
	}
	c.hold(mapBytes)
	digests := map[digest]bool{}
	for _, value := range keyword.text.Parts() {
		if !c.hold(entryBytes) {
			break
		}
		digests[c.digestOf(value)] = true
	}
	n.choices = append(n.choices, choices{text: keyword.text, digests: digests})
	return nil
}

func readConst(c *compiler, n *node, keyword *source) error {
	c.hold(mapBytes)
	n.choices = append(n.choices, choices{text: keyword.text, isConst: true, digests: map[digest]bool{c.digestOf(keyword.text): true}})
	return nil
}

func readPattern(c *compiler, n *node, keyword *source) (err error) {
	text, isText := keyword.text.Text()
	if !isText {
		return errNotString
	}
	n.pattern, err = c.expression(text)
	return err
}

// exclusiveOf names the keyword that, in draft 4, is a boolean beside a bound.
var exclusiveOf = map[string]string{"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"}

func readBound(c *compiler, n *node, keyword *source) error {
	name := keyword.name
	if isFlag := typeOf(keyword.text) == typeBoolean; isFlag && (name == "exclusiveMinimum" || name == "exclusiveMaximum") {
		return nil
	}
	const maxBoundBytes = 400 // enough for the largest double, written in full
	if !keyword.text.IsNumber() || len(keyword.text) > maxBoundBytes {
		return errors.New("it is not a number of at most 400 characters")
	}
	if exclusive, has := exclusiveOf[name]; has && keyword.parent.member(exclusive) == "true" {
		name = exclusive
	}
	number := decimalOf(keyword.text)
	if name == "multipleOf" && (number.sign <= 0 || len(number.digits) > maxDivisorDigits) {
		return errors.New("it is not a positive number of at most 18 digits")
	}
	c.hold(len(keyword.text))
	n.bounds = append(n.bounds, bound{name, keyword.text, number})
	return nil
}

// countOf returns the largest int for a count that is larger still.
func countOf(value jsonrpc.Value) (int, error) {
	if !value.IsWhole() || decimalOf(value).sign < 0 {
		return 0, errNotCount
	}
	text, _ := value.Integer(maxDivisorDigits)
	if text == "" {
		return math.MaxInt, nil
	}
	return strconv.Atoi(text)
}

func readSize(of types, isMaximum bool) keywordReader {
	return func(_ *compiler, n *node, keyword *source) error {
		limit, err := countOf(keyword.text)
		if err == nil {
			n.sizes = append(n.sizes, sizeLimit{of, isMaximum, limit})
		}
		return err
	}
}

// members returns the parts of a keyword that maps names to schemas.
func (c *compiler) members(keyword *source) ([]*source, error) {
	if !keyword.text.IsObject() && !keyword.text.IsNullOrEmptyArray() {
		return nil, errNotObject
	}
	return c.open(keyword).parts, nil
}

func readProperties(c *compiler, n *node, keyword *source) error {
	members, err := c.members(keyword)
	rules := part(&n.object)
	if err != nil {
		rules.patterns = append(rules.patterns, patternProperty{schema: unknown})
		return err
	}
	c.hold(mapBytes)
	rules.properties = map[string]*node{}
	for _, member := range members {
		c.hold(entryBytes + len(member.name))
		rules.properties[member.name] = c.subschema(member)
		c.declare(&rules.folded, member.name)
	}
	return nil
}

// readPatternProperties gives a pattern that it cannot use no name. Any member may match that.
func readPatternProperties(c *compiler, n *node, keyword *source) error {
	members, failure := c.members(keyword)
	rules := part(&n.object)
	for _, member := range members {
		c.hold(entryBytes)
		if name, err := c.expression(member.name); err != nil {
			failure = err
		} else {
			rules.patterns = append(rules.patterns, patternProperty{name, c.subschema(member)})
		}
	}
	if failure != nil {
		rules.patterns = append(rules.patterns, patternProperty{schema: unknown})
	}
	return failure
}

func readRequired(c *compiler, n *node, keyword *source) error {
	return c.require(part(&n.object), nil, keyword)
}

func (c *compiler) require(rules *objectRules, trigger *string, list *source) (err error) {
	if !list.text.IsArray() {
		return errNotArray
	}
	required := requirement{trigger: trigger}
	for _, item := range c.open(list).parts {
		if !item.text.IsString() {
			err = errors.New("it lists something that is not a name")
			continue
		}
		name := item.text.LooseText()
		c.watch(rules, name)
		c.declare(&rules.foldedRequired, name)
		required.names = append(required.names, name)
	}
	rules.requirements = append(rules.requirements, required)
	return err
}

func (c *compiler) watch(rules *objectRules, name string) {
	if rules.watched == nil {
		c.hold(mapBytes)
		rules.watched = map[string]int{}
	}
	c.hold(2*entryBytes + len(name))
	if _, isWatched := rules.watched[name]; !isWatched {
		rules.watched[name] = len(rules.watched)
	}
}

func readDependencies(c *compiler, n *node, keyword *source) error {
	members, failure := c.members(keyword)
	for _, member := range members {
		c.watch(part(&n.object), member.name)
		c.declare(&n.object.foldedTriggers, member.name)
		if !member.text.IsArray() {
			logic := part(&n.logic)
			logic.dependents = append(logic.dependents, dependent{member.name, c.subschema(member)})
		} else if err := c.require(n.object, new(member.name), member); err != nil {
			failure = err
		}
	}
	return failure
}

// readItems takes an array for a tuple, as the drafts before 2020-12 do.
func readItems(c *compiler, n *node, keyword *source) error {
	if keyword.text.IsArray() {
		part(&n.array).prefix = c.subschemas(keyword)
	} else {
		part(&n.array).rest = c.subschema(keyword)
	}
	return nil
}

func readAdditionalItems(c *compiler, n *node, keyword *source) error {
	if keyword.parent.member("items").IsArray() {
		part(&n.array).rest = c.subschema(keyword)
	}
	return nil
}

func readContains(c *compiler, n *node, keyword *source) (err error) {
	least, most := 1, math.MaxInt
	if text := keyword.parent.member("minContains"); !text.IsNil() {
		least, err = countOf(text)
	}
	if text := keyword.parent.member("maxContains"); !text.IsNil() && err == nil {
		most, err = countOf(text)
	}
	if err != nil {
		return errors.New("its minContains or maxContains is not a whole number of zero or more")
	}
	rules := part(&n.array)
	rules.contains, rules.minContains, rules.maxContains = c.subschema(keyword), least, most
	return nil
}

func readUniqueItems(_ *compiler, n *node, keyword *source) error {
	if typeOf(keyword.text) != typeBoolean {
		return errors.New("it is not a boolean")
	}
	part(&n.array).unique = keyword.text == "true"
	return nil
}

func readRef(c *compiler, n *node, keyword *source) error {
	reference, isText := keyword.text.Text()
	if !isText {
		return errNotString
	}
	target := c.resolve(keyword, reference)
	if target == nil {
		return errors.New("it points to nothing in this schema, and nothing is fetched")
	}
	part(&n.logic).ref = c.subschema(target)
	return nil
}

func readDynamicRef(*compiler, *node, *source) error {
	return errors.New("dynamic references are not followed")
}
