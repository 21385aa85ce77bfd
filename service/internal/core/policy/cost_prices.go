package policy

import (
	"strings"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// The prices are for the worst input of each size. Where a call builds a value they are
// high enough for the limit to bound memory too.
const (
	// stepsPerByte is for a function that goes over its text once, and may copy it.
	stepsPerByte = 8
	// stepsPerPart is for going over one member or element.
	stepsPerPart = 100
	// stepsPerConstant is for one literal in an expression.
	stepsPerConstant = 8
	// stepsPerTimeZone is for loading a time zone's rules.
	stepsPerTimeZone = 100_000
	// bytesPerStep is for comparing two texts.
	bytesPerStep = 8
)

// stepsPerByteOf prices a function whose time is linear in the text that it is given.
func stepsPerByteOf(function string) int {
	switch function {
	case "size", operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		return 3
	case "lowerAscii", "upperAscii", "charAt", "substring", "reverse", "under", "int", "uint", "double", "bool":
		return 16
	case "strings.quote", "duration", "timestamp", "getEscapedPath", "getQuery":
		return 100
	case "url", "isURL", "ip", "isIP", "cidr", "isCIDR", "containsIP", "containsCIDR", "ip.isCanonical":
		return 400
	}
	return stepsPerByte
}

// price pays for a call before it is made. The operands may be of any type, since CEL
// checks those later.
type price func(m *meter, operands []ref.Val)

// prices has the functions whose time depends on more than the length of each operand.
var prices = map[string]price{
	operators.Equals: payForEquality, operators.NotEquals: payForEquality,
	"startsWith": payForAffix, "endsWith": payForAffix, "contains": payForContains,
	"indexOf": payForIndexOf, "lastIndexOf": payForIndexOf,
	"replace": payForReplace, "split": payForSplit, "join": payForJoin, "format": payForFormat,
	"unwrap": payForUnwrap, "unwrapOpt": payForUnwrap, "optional.unwrap": payForUnwrap,

	"getFullYear": payForTimeZone, "getMonth": payForTimeZone, "getDayOfYear": payForTimeZone, "getDate": payForTimeZone,
	"getDayOfMonth": payForTimeZone, "getDayOfWeek": payForTimeZone, "getHours": payForTimeZone,
	"getMinutes": payForTimeZone, "getSeconds": payForTimeZone, "getMilliseconds": payForTimeZone,
}

func payForEquality(m *meter, operands []ref.Val) {
	_, leftIsText := textOf(operands[0])
	_, rightIsText := textOf(operands[1])
	if leftIsText && rightIsText {
		payForAffix(m, operands)
		return
	}
	m.payForContent(operands[0], 1)
	m.payForContent(operands[1], 1)
}

func payForIn(m *meter, operands []ref.Val) {
	m.payForContent(operands[0], 1)
	if _, isLookup := operands[1].(traits.Mapper); isLookup {
		m.spendOrStop(stepsPerByte * lengthOf(operands[0]))
		return
	}
	m.payForContent(operands[1], 1)
}

func payForAffix(m *meter, operands []ref.Val) {
	m.spendOrStop(min(lengthOf(operands[0]), lengthOf(operands[1])) / bytesPerStep)
}

// searchSteps is for package strings, which can be made to compare the whole of a long
// needle at each position.
func searchSteps(text, needle ref.Val) int {
	positions := max(lengthOf(text)-lengthOf(needle)+1, 0)
	return positions*(2+lengthOf(needle)/(4*bytesPerStep)) + min(lengthOf(text), lengthOf(needle))
}

func payForContains(m *meter, operands []ref.Val) {
	m.spendOrStop(searchSteps(operands[0], operands[1]))
}

// payForIndexOf follows CEL's extension, which compares one character at a time.
func payForIndexOf(m *meter, operands []ref.Val) {
	text, needle := lengthOf(operands[0]), lengthOf(operands[1])
	m.spendOrStop(stepsPerByte*(text+needle) + text*min(needle, text))
	m.buildOrStop(bytesPerByteOf("indexOf") * (text + needle))
}

// occurrences counts a needle in a text, up to the limit that the operand at limitAt may give.
// It pays for this search and for the call's own.
func (m *meter) occurrences(operands []ref.Val, limitAt int) int {
	m.spendOrStop(3 * searchSteps(operands[0], operands[1]))
	text, _ := textOf(operands[0])
	needle, _ := textOf(operands[1])
	count := strings.Count(text, needle)
	// Counting takes its time even if the limit is low.
	m.spendOrStop(count * 2 * stepsPerByte)
	if len(operands) > limitAt {
		if limit, isInt := operands[limitAt].(types.Int); isInt && limit >= 0 {
			return min(count, int(limit))
		}
	}
	return count
}

func payForReplace(m *meter, operands []ref.Val) {
	count := m.occurrences(operands, 3)
	m.spendOrStop(stepsPerByte * (lengthOf(operands[0]) + count*(2+lengthOf(operands[2]))))
	m.buildOrStop(lengthOf(operands[0]) + count*lengthOf(operands[2]))
}

func payForSplit(m *meter, operands []ref.Val) {
	count := m.occurrences(operands, 2)
	if count > maxParts {
		m.spendOrStop(maxSteps + 1)
	}
	m.spendOrStop(count * stepsPerPart)
	m.buildOrStop(count * bytesPerValue)
}

func payForJoin(m *meter, operands []ref.Val) {
	before := m.spent
	m.payForContent(operands[0], stepsPerByte)
	if len(operands) > 1 {
		m.spendOrStop(stepsPerByte * partsOf(operands[0]) * lengthOf(operands[1]))
	}
	m.buildOrStop(writtenSize(operands[0], m.spent-before))
}

// payForFormat allows for a value that takes several times its size to write out.
func payForFormat(m *meter, operands []ref.Val) {
	m.spendOrStop(stepsPerPart * lengthOf(operands[0]))
	before := m.spent
	m.payForContent(operands[1], 16*stepsPerByte)
	m.buildOrStop(writtenSize(operands[1], m.spent-before))
}

// writtenSize estimates the text that a value makes from the steps that were paid to write it.
func writtenSize(value ref.Val, steps int) int {
	if _, _, isLazy := undecodedSize(value); isLazy {
		return 2 * steps / (stepsPerByte * stepsPerUndecodedByte)
	}
	return steps / stepsPerByte
}

func payForUnwrap(m *meter, operands []ref.Val) {
	m.spendOrStop(stepsPerPart * partsOf(operands[len(operands)-1]))
}

func payForTimeZone(m *meter, operands []ref.Val) {
	if len(operands) > 1 {
		m.spendOrStop(stepsPerTimeZone + stepsPerByte*lengthOf(operands[1]))
	}
}

// payForKeys pays for the list of a map's keys, which is made before a loop's first round.
func (m *meter) payForKeys(value ref.Val) {
	if _, isMap := value.(traits.Mapper); isMap {
		m.payForContent(value, 0)
	}
}

// payForContent pays for going over the whole of a value. It decodes nothing, and it pays
// as it goes because a short list can hold a long one many times.
func (m *meter) payForContent(value ref.Val, perByte int) {
	if bytes, parts, isLazy := undecodedSize(value); isLazy {
		m.spendOrStop(perByte*bytes*stepsPerUndecodedByte + stepsPerPart*parts)
		return
	}
	switch value := value.(type) {
	case *types.Optional:
		if value.HasValue() {
			m.payForContent(value.GetValue(), perByte)
		}
	case traits.Iterable:
		m.spendOrStop(stepsPerPart * partsOf(value.(ref.Val)))
		members, isMap := value.(traits.Mapper)
		for parts := value.Iterator(); perByte > 0 && parts.HasNext() == types.True; {
			part := parts.Next()
			m.payForContent(part, perByte)
			if isMap {
				m.payForContent(members.Get(part), perByte)
			}
		}
	default:
		m.spendOrStop(perByte * lengthOf(value))
	}
}

// stepsPerUndecodedByte allows for JSON text that is all small members and elements.
const stepsPerUndecodedByte = 16

// undecodedSize measures a map or a list from traffic without reading any part of it.
func undecodedSize(value ref.Val) (bytes, parts int, isLazy bool) {
	switch value := value.(type) {
	case lazyMap:
		if o, isArgument := value.table.(*object); isArgument {
			bytes = o.bytes
		}
		return bytes, value.size(), true
	case *lazyList:
		return len(value.array.text), value.count, true
	}
	return 0, 0, false
}

// lengthOf returns the bytes in a string, in bytes or in a URL, and else zero.
func lengthOf(value ref.Val) int {
	switch value := value.(type) {
	case types.Bytes:
		return len(value)
	case urlValue:
		return value.length
	}
	text, _ := textOf(value)
	return len(text)
}

// partsOf returns the number of a map's members or of a list's elements, and else zero.
func partsOf(value ref.Val) int {
	switch value.(type) {
	case traits.Lister, traits.Mapper:
		count, _ := value.(traits.Sizer).Size().(types.Int)
		return int(count)
	}
	return 0
}
