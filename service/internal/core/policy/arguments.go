package policy

import (
	"strconv"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// CEL does not count the cost of decoding, so it has bounds of its own.
const (
	// maxParts is how many members and elements rules may unpack in one request.
	maxParts = 250_000
	// maxPasses is how many times over they may read the arguments' text, beyond freeText.
	maxPasses, freeText = 32, 4 << 20
	// smallObject is the most members for which a search beats an index.
	smallObject = 16
	// longName is the most bytes in a name that a search may go over each time.
	longName = 64
)

// decoder counts what decoding has cost.
type decoder struct{ parts, text, allowance int }

func (e *Evaluation) readArguments() ref.Val {
	if e.allowance += maxPasses * len(e.call.Arguments); !e.call.Arguments.IsObject() {
		return e.decode("{}")
	}
	return e.decode(e.call.Arguments)
}

// decode goes one level deep.
func (e *Evaluation) decode(value jsonrpc.Value) ref.Val {
	if e.text += len(value); e.text > e.allowance+freeText || e.parts > maxParts {
		return e.tooCostly()
	}
	switch {
	case value.IsString():
		return types.String(value.LooseText())
	case value.IsNumber():
		return number(value)
	case value.IsObject():
		o := &object{evaluation: e, bytes: len(value)}
		for name, part := range value.Parts() {
			if e.parts++; e.parts > maxParts {
				return e.tooCostly()
			}
			o.longNames = o.longNames || len(name) > longName
			o.members = append(o.members, member{name: name, text: part})
		}
		return lazyMap{o}
	case value.IsArray():
		var elements []*member
		for _, part := range value.Parts() {
			if e.parts++; e.parts > maxParts {
				return e.tooCostly()
			}
			elements = append(elements, &member{text: part})
		}
		return types.NewDynamicList((*adapter)(e), elements)
	case value.IsNil():
		return types.NullValue
	default:
		return types.Bool(value == "true")
	}
}

func (e *Evaluation) tooCostly() ref.Val {
	return e.fail("the arguments that it reads are over the cost limit")
}

// number keeps a whole number exact, however it is spelt.
func number(value jsonrpc.Value) ref.Val {
	decimal, _ := value.Integer(len("-9223372036854775808"))
	if whole, err := strconv.ParseInt(decimal, 10, 64); err == nil {
		return types.Int(whole)
	}
	nearest, _ := strconv.ParseFloat(string(value), 64) // infinite if out of range, as in JavaScript
	return types.Double(nearest)
}

type member struct {
	name  string
	text  jsonrpc.Value
	value ref.Val
}

func (m *member) read(e *Evaluation) ref.Val {
	if m.value == nil {
		m.value = e.decode(m.text)
	}
	return m.value
}

// adapter decodes the elements of a list as they are read.
type adapter Evaluation

func (a *adapter) NativeToValue(native any) ref.Val {
	if part, ours := native.(*member); ours {
		return part.read((*Evaluation)(a))
	}
	return types.DefaultTypeAdapter.NativeToValue(native)
}

// object refuses to say anything about a member that has a look-alike, since the
// server may not tell the two apart.
type object struct {
	evaluation *Evaluation
	members    []member
	bytes      int
	longNames  bool
	// index has the members by folded name, in a large object.
	index map[string][]*member
}

func (o *object) size() int { return len(o.members) }

func (o *object) find(key string) ref.Val {
	if e := o.evaluation; len(key) > longName {
		if e.text += len(key); e.text > e.allowance+freeText {
			return e.tooCostly()
		}
	}
	var exact, twin *member
	consider := func(m *member) {
		if m.name == key {
			exact = m
		} else {
			twin = m
		}
	}
	if len(o.members) <= smallObject && !o.longNames {
		for i := range o.members {
			if m := &o.members[i]; jsonrpc.LooksLike(m.name, key) || jsonrpc.LooksLike(key, m.name) {
				consider(m)
			}
		}
	} else {
		alike := o.indexed()[jsonrpc.Fold(key)]
		for _, m := range alike[:min(len(alike), 2)] {
			consider(m)
		}
	}
	switch {
	case twin != nil:
		return o.lookAlike(twin.name)
	case exact != nil:
		return exact.read(o.evaluation)
	}
	return nil
}

func (o *object) indexed() map[string][]*member {
	if o.index == nil {
		o.index = make(map[string][]*member, len(o.members))
		for i := range o.members {
			folded := jsonrpc.Fold(o.members[i].name)
			o.index[folded] = append(o.index[folded], &o.members[i])
		}
	}
	return o.index
}

// keys covers a rule that looks for a name in a loop, as in exists(k, k == "force").
func (o *object) keys() []string {
	e := o.evaluation
	if e.text += len(o.members); e.text > e.allowance+freeText {
		e.tooCostly()
		return nil
	}
	names := make([]string, len(o.members))
	for i, m := range o.members {
		e.text += len(m.name)
		if names[i] = m.name; !e.rule.words[m.name] && e.rule.folded[jsonrpc.Fold(m.name)] {
			o.lookAlike(m.name)
		}
	}
	return names
}

func (o *object) lookAlike(name string) ref.Val {
	if !o.evaluation.rule.folded[jsonrpc.Fold(name)] {
		// The key was computed, so the name may spell an argument's value.
		return o.evaluation.fail("an argument that it reads has a look-alike")
	}
	return o.evaluation.fail("the argument %s is a look-alike of one that it reads", finding.BodyText(name))
}
