package policy

import (
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// bytesPerUnit lets a loop go twice over a body of the default limit.
const bytesPerUnit = 32

// prices covers the calls that CEL counts as one step or so whatever their operands'
// size. In a loop, those would let a client buy quadratic time. It also covers a
// pattern, which CEL prices so high that one ordinary file would pass the limit.
type prices struct{}

// CallCost returns nil where CEL's own figure holds.
func (prices) CallCost(function, overload string, operands []ref.Val, _ ref.Val) *uint64 {
	comparison := function == operators.Equals || function == operators.NotEquals || function == operators.In
	if !comparison && function != overloads.Size && function != overloads.Matches && overload != "" {
		return nil
	}
	total := 0
	for i, operand := range operands {
		_, isText := operand.(types.String)
		_, isMap := operand.(traits.Mapper)
		if lookup := function == operators.In && i == 1 && isMap; isText || comparison && !lookup {
			total += weight(operand)
		}
	}
	return new(uint64(1 + total/bytesPerUnit))
}

// weight is roughly a value's size in bytes. It decodes nothing.
func weight(value ref.Val) (total int) {
	const part = bytesPerUnit / 4
	var members []*member
	switch value := value.(type) {
	case types.String:
		return len(value)
	case lazyMap:
		if o, isArgument := value.table.(*object); isArgument {
			return o.bytes + part*len(o.members)
		}
		return part * value.size()
	case traits.Lister:
		members, _ = value.Value().([]*member)
		for _, m := range members {
			total += part + len(m.text)
		}
		for elements := value.Iterator(); members == nil && elements.HasNext() == types.True; {
			total += part + weight(elements.Next())
		}
	}
	return total
}
