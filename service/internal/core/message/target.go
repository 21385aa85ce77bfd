package message

import (
	"slices"
	"strconv"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// This file reads what a message is aimed at: its name and its mirrored arguments.

func (m *Member) findNameField(method string) *finding.Finding {
	m.NameField, m.NeedsName = jsonrpc.NameField(method)
	if m.NeedsName {
		return nil
	}
	hasName, hasURI := !m.Get(jsonrpc.FieldName).IsNil(), !m.Get(jsonrpc.FieldURI).IsNil()
	if hasName && hasURI {
		return finding.New(finding.AmbiguousMember, `The params have both "name" and "uri", so Mcp-Name could mirror either.`).
			At(m.Pointer(jsonrpc.FieldURI.Path()))
	}
	m.NameField = jsonrpc.FieldName
	if hasURI {
		m.NameField = jsonrpc.FieldURI
	}
	return m.LookAlike(jsonrpc.FieldName, jsonrpc.FieldURI)
}

func (s *Stage) findArguments(member *Member) *finding.Finding {
	tool, _ := member.Get(jsonrpc.FieldName).Text()
	bindings, listed := s.settings.Tools.Bindings(tool)
	first := len(s.arguments)
	for i := range bindings {
		value, mismatch := member.Argument(bindings[i].Path)
		if mismatch != nil {
			return mismatch
		}
		s.arguments = append(s.arguments, Argument{&bindings[i], value})
	}
	member.Unlisted, member.Arguments = !listed, s.arguments[first:]
	return nil
}

// ReadName is step 7 for the name of the i-th member.
func (s *Stage) ReadName(i int) (mismatch *finding.Finding) {
	member, routing := &s.Members[i], &s.Routings[i]
	name, path := member.Get(member.NameField), member.NameField.Path()
	switch {
	case name.IsString() && routing.Kind != jsonrpc.Response:
		routing.Name, mismatch = s.routingText(member, path, name)
		routing.HasName = mismatch == nil
	case member.NeedsName:
		mismatch = finding.New(finding.InvalidParams, "A call of %s must have a string at %s.", routing.Method, path).At(member.Pointer(path))
	}
	return mismatch
}

// CheckToolsLoaded comes before the arguments, which cannot be judged without the catalog.
func (s *Stage) CheckToolsLoaded() *finding.Finding {
	if s.settings.ToolsPending && slices.ContainsFunc(s.Routings, func(r Routing) bool { return r.Method == methodCallTool }) {
		return finding.New(finding.Unavailable, "The profile's tool catalog has not been loaded yet.")
	}
	return nil
}

// CheckArgumentsType is step 7 for params.arguments of the i-th member.
func (s *Stage) CheckArgumentsType(i int) *finding.Finding {
	member := &s.Members[i]
	if !member.NeedsName {
		return nil
	}
	s.noteNullOrEmptyArray(member, jsonrpc.FieldArguments)
	if arguments := member.Get(jsonrpc.FieldArguments); arguments != "" && !arguments.IsObject() && !arguments.IsNullOrEmptyArray() {
		return finding.New(finding.InvalidParams, `The member "arguments" must be an object.`).At(member.Pointer(jsonrpc.FieldArguments.Path()))
	}
	return nil
}

// MirrorText returns the text that a header gives an argument, which is neither absent nor null.
func (s *Stage) MirrorText(member *Member, argument Argument) (text string, isInteger bool, mismatch *finding.Finding) {
	value := argument.Value
	if value.IsString() {
		text, mismatch = s.routingText(member, argument.Pointer, value)
		return text, false, mismatch
	}
	if value == "true" || value == "false" {
		return string(value), false, nil
	}
	if decimal, safe := SafeInteger(value); safe {
		return decimal, true, nil
	}
	return "", false, finding.New(finding.UnmirrorableArgument,
		"The header %s mirrors an argument that is not a string, a boolean or an integer within ±(2^53-1).", finding.Quote(argument.Header)).
		At(member.Pointer(argument.Pointer)).WithValue(string(value))
}

// AddParam adds a mirrored argument to the i-th routing. Finish one member before the next.
func (s *Stage) AddParam(i int, param Param) {
	routing := &s.Routings[i]
	first := len(s.params) - len(routing.Params)
	s.params = append(s.params, param)
	routing.Params = s.params[first:]
}

// maxSafeInteger is the largest integer that JavaScript tells from its neighbours.
const maxSafeInteger = 1<<53 - 1

// SafeInteger returns a number in plain decimal, and whether it is an integer within ±(2^53-1).
func SafeInteger(value jsonrpc.Value) (decimal string, ok bool) {
	decimal, _ = value.Integer(len("-9007199254740991"))
	number, err := strconv.ParseInt(decimal, 10, 64)
	return decimal, err == nil && -maxSafeInteger <= number && number <= maxSafeInteger
}

// routingText returns a string that is to be a routing field.
func (s *Stage) routingText(member *Member, path string, value jsonrpc.Value) (string, *finding.Finding) {
	text, ok := value.Text()
	if !ok {
		return "", finding.New(finding.InvalidMessage, "A routing value holds an unpaired surrogate escape, which no header can carry.").
			At(member.Pointer(path))
	}
	if mismatch := s.CheckValueSize("A routing value", text); mismatch != nil {
		return "", mismatch.At(member.Pointer(path))
	}
	return text, nil
}

// CheckValueSize applies the limit on a routing value. The refusal's sentence begins with what.
func (s *Stage) CheckValueSize(what, value string) *finding.Finding {
	if limit := s.settings.Limits.RoutingValue; len(value) > limit {
		return finding.OverLimit(what+"'s size in bytes", len(value), limit)
	}
	return nil
}

// Common returns the routing fields on which all members agree.
func (s *Stage) Common() Routing {
	common, others := s.Routings[0], s.Routings[1:]
	if len(others) == 0 {
		return common
	}
	common.Kind, common.ID, common.Params = 0, "", slices.Clone(common.Params)
	for _, other := range others {
		if other.Method != common.Method {
			common.Method = ""
		}
		if !other.HasName || other.Name != common.Name {
			common.Name, common.HasName = "", false
		}
		common.Params = slices.DeleteFunc(common.Params, func(param Param) bool {
			return !slices.ContainsFunc(other.Params, func(p Param) bool { return p.Header == param.Header && p.Value == param.Value })
		})
	}
	return common
}

// IsMixedBatch reports whether the members differ in method or name.
func (s *Stage) IsMixedBatch() bool {
	for i := 1; i < len(s.Routings); i++ {
		first, other := &s.Routings[0], &s.Routings[i]
		if other.Method != first.Method || other.HasName != first.HasName || other.Name != first.Name {
			return true
		}
	}
	return false
}

// AppendHeaders appends Mcp-Method, Mcp-Name and Mcp-Param-*, each in its one spelling.
func (r *Routing) AppendHeaders(fields []header.Field) []header.Field {
	if r.Method != "" {
		fields = append(fields, header.Field{Name: header.Method, Value: r.Method})
	}
	if r.HasName {
		fields = append(fields, header.Field{Name: header.Name, Value: header.Encode(r.Name)})
	}
	for _, param := range r.Params {
		fields = append(fields, header.Field{Name: param.Header, Value: header.Encode(param.Value)})
	}
	return fields
}
