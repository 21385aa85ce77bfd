package request

import (
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// maxSafeInteger is the largest integer that JavaScript tells from its neighbours.
const maxSafeInteger = 1<<53 - 1

// checkParamHeaders is step 7 for Mcp-Param-*. It leaves only the known ones in
// j.headers.params.
func (j *Judge) checkParamHeaders() *finding.Finding {
	known := j.headers.params[:0]
	for _, line := range j.headers.params {
		if j.rules.Tools.Known(line.name) {
			known = append(known, line)
		} else if mismatch := j.checkUnverified(line); mismatch != nil {
			return mismatch
		}
	}
	clear(j.headers.params[len(known):])
	j.headers.params = known

	for i := range j.calls {
		if mismatch := j.checkArgumentsType(&j.calls[i]); mismatch != nil {
			return mismatch
		}
		first := len(j.params)
		if mismatch := j.checkParamsOf(i); mismatch != nil {
			return mismatch
		}
		j.result.Messages[i].Params = j.params[first:]
	}
	return j.findCommon()
}

// checkUnverified handles a header that no tool binds.
func (j *Judge) checkUnverified(line line) *finding.Finding {
	edits := &j.result.Edits
	switch choice := j.rules.Unverified; {
	case choice == UnverifiedDeny:
		return aboutLine(line.name, finding.UnverifiedHeader, "belongs to no known tool, so it cannot be checked", line.value)
	case choice == UnverifiedRemove, choice == UnverifiedAuto && !j.modern:
		edits.Remove = append(edits.Remove, line.name)
		j.note(aboutLine(line.name, finding.UnverifiedHeader, "belongs to no known tool, and is removed", line.value))
		return nil
	}
	if !httpguts.ValidHeaderFieldValue(line.value) {
		return aboutLine(line.name, finding.InvalidHeader, "holds a control byte", line.value)
	}
	text, _ := header.Decode(line.value)
	if text == "" {
		text = line.value
	}
	if mismatch := j.checkValueSize("A routing value", text); mismatch != nil {
		return mismatch.InHeader(line.name, line.value)
	}
	edits.Set = append(edits.Set, header.Field{Name: line.name, Value: line.value})
	j.note(aboutLine(line.name, finding.UnverifiedHeader, "belongs to no known tool, and is forwarded unchecked", line.value))
	return nil
}

func (j *Judge) checkArgumentsType(c *call) *finding.Finding {
	if !c.named {
		return nil
	}
	j.noteVoid(c, jsonrpc.FieldArguments)
	if arguments := c.Get(jsonrpc.FieldArguments); arguments != "" && !arguments.IsObject() && !arguments.IsNullOrEmptyArray() {
		return finding.New(finding.InvalidParams, `The member "arguments" must be an object.`).At(c.Pointer(jsonrpc.FieldArguments.Path()))
	}
	return nil
}

// checkParamsOf walks the call's bindings and the known headers together, in order of name.
func (j *Judge) checkParamsOf(i int) *finding.Finding {
	c, lines := &j.calls[i], j.headers.params
	for _, argument := range c.arguments {
		if len(lines) > 0 && lines[0].name < argument.Header {
			break
		}
		m := mirror{header: argument.Header, path: argument.Pointer, required: j.needsHeaders(i), encoded: true}
		if len(lines) > 0 && lines[0].name == argument.Header {
			m.line, lines = &lines[0], lines[1:]
		}
		if mismatch := j.readArgument(c, argument.value, &m); mismatch != nil {
			return mismatch
		}
		if mismatch := j.compare(c, &m); mismatch != nil {
			return mismatch
		}
		if m.present {
			j.params = append(j.params, Param{argument.Binding, m.text})
		}
	}
	switch {
	case len(lines) == 0:
		return nil
	case c.unlisted:
		return j.aboutHeader(lines[0].name, finding.UnexpectedHeader,
			"cannot be checked, since the tool "+finding.Quote(j.result.Messages[i].Name)+" is missing from the catalog")
	default:
		return j.aboutHeader(lines[0].name, finding.UnexpectedHeader, "mirrors no argument of this call")
	}
}

// readArgument gives m the text that mirrors value.
func (j *Judge) readArgument(c *call, value jsonrpc.Value, m *mirror) (mismatch *finding.Finding) {
	switch m.present = !value.IsNil(); {
	case !m.present:
	case !m.line.present() && strings.Contains(m.header, "_") && j.hidesKnownParam(m.header):
		return j.aboutDisguise(m.header) // what may not be sent may not be derived
	case value.IsString():
		m.text, mismatch = j.routingText(c, m.path, value)
	case value == "true", value == "false":
		m.text = string(value)
	default:
		if m.text, m.integer = safeInteger(value); !m.integer {
			return j.aboutHeader(m.header, finding.UnmirrorableArgument,
				"mirrors an argument that is not a string, a boolean or an integer within ±(2^53-1)").
				At(c.Pointer(m.path)).WithValue(string(value))
		}
	}
	return mismatch
}

func safeInteger(value jsonrpc.Value) (decimal string, ok bool) {
	decimal, _ = value.Integer(len("-9007199254740991"))
	number, err := strconv.ParseInt(decimal, 10, 64)
	return decimal, err == nil && -maxSafeInteger <= number && number <= maxSafeInteger
}
