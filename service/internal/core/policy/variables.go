package policy

import (
	"math"
	"regexp"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
)

// disguisedPath matches the escapes of letters, digits and - . / \ _ ~ too.
var disguisedPath = regexp.MustCompile(`//|\\|/\.\.?(?:[/;]|$)|(?i)%(?:2[d-f]|3\d|[46][1-9a-f]|[57][\da]|5[cf]|7e)`)

// variables is an Evaluation as CEL sees it.
type variables Evaluation

func (*variables) Parent() interpreter.Activation { return nil }

func (v *variables) ResolveName(name string) (any, bool) {
	e := (*Evaluation)(v)
	if e.call.Unknown&UnknownArguments != 0 && name == "arguments" {
		return types.NewUnknown(0, types.NewAttributeTrail(name)), true
	}
	switch name {
	case meterVariable:
		return &e.meter, true
	case "method":
		return once(&e.method, func() ref.Val { return types.String(e.call.Method) }), true
	case "name":
		return once(&e.name, func() ref.Val { return types.String(e.call.Name) }), true
	case "arguments":
		return once(&e.arguments, e.readArguments), true
	case "protocol_version":
		return types.String(e.call.Version), true
	case "http_method":
		return types.String(e.request.HTTPMethod), true
	case "path":
		// With its query, a client could make any path unequal to the one in a rule.
		path, _, _ := strings.Cut(e.request.Path, "?")
		if disguisedPath.MatchString(path) {
			return e.fail("the path has a dot segment, a double slash or a needless escape, so servers read it differently"), true
		}
		return types.String(path), true
	case "headers":
		return once(&e.headers, e.readHeaders), true
	case "claims":
		return once(&e.claims, e.readClaims), true
	}
	return nil, false
}

func once(slot *any, read func() ref.Val) any {
	if *slot == nil {
		*slot = read()
	}
	return *slot
}

func (e *Evaluation) readClaims() ref.Val {
	var claims *structpb.Struct
	if e.request.Claims != nil {
		var err error
		if claims, err = e.request.Claims(); err != nil {
			return e.fail("%s", err)
		}
	}
	if claims == nil {
		claims = &structpb.Struct{}
	}
	return types.DefaultTypeAdapter.NativeToValue(withoutRounded(structpb.NewStructValue(claims)))
}

// withoutRounded puts NaN, which equals nothing, in the place of each number that is
// too large to have been kept exactly. It copies only what it changes.
func withoutRounded(value *structpb.Value) *structpb.Value {
	if math.Abs(value.GetNumberValue()) >= 1<<53 {
		return structpb.NewNumberValue(math.NaN())
	}
	result := value
	edit := func() *structpb.Value {
		if result == value {
			result = proto.CloneOf(value)
		}
		return result
	}
	for name, member := range value.GetStructValue().GetFields() {
		if exact := withoutRounded(member); exact != member {
			edit().GetStructValue().Fields[name] = exact
		}
	}
	for i, element := range value.GetListValue().GetValues() {
		if exact := withoutRounded(element); exact != element {
			edit().GetListValue().Values[i] = exact
		}
	}
	return result
}

func (e *Evaluation) fail(format string, args ...any) ref.Val {
	cause := because(format, args...)
	if e.fault == nil {
		e.fault = cause
	}
	return types.NewErrFromString(cause.Message)
}
