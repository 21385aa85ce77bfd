package request

import (
	"bytes"
	"slices"

	"github.com/mcpverdict/mcpverdict/service/internal/core/catalog"
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

const (
	methodInitialize = "initialize"
	methodCallTool   = "tools/call"

	// lastBatchVersion is the last revision that has batches.
	lastBatchVersion = "2025-03-26"
)

// call is what step 5 learns of a message, for the later steps.
type call struct {
	*jsonrpc.Message
	// source is the field that Mcp-Name mirrors, and named says that it must be there.
	source jsonrpc.Field
	named  bool
	// unlisted is true for a call of a tool that the catalog does not have.
	unlisted bool
	// arguments has an entry for each of the tool's bindings.
	arguments []argument
}

type argument struct {
	*catalog.Binding
	value jsonrpc.Value
}

func (j *Judge) scan() *finding.Finding {
	j.scanned = true
	return j.scanner.Scan(bytes.TrimPrefix(j.request.Body, []byte(jsonrpc.ByteOrderMark)),
		jsonrpc.Options{MaxDepth: j.rules.Limits.Nesting, MaxBatch: j.rules.Limits.Batch})
}

// checkJSON is the first half of step 5.
func (j *Judge) checkJSON() *finding.Finding {
	if len(j.request.Body) == 0 {
		return finding.New(finding.MalformedJSON, "The POST has no body%s.", j.bodyAdvice())
	}
	if bytes.HasPrefix(j.request.Body, []byte(jsonrpc.ByteOrderMark)) {
		j.note(finding.New(finding.Nonconforming, "The body begins with a byte order mark."))
	}
	return j.scan()
}

// checkLookAlikes is the second half of step 5: every member that is read has one candidate.
func (j *Judge) checkLookAlikes() *finding.Finding {
	j.calls = slices.Grow(j.calls, len(j.scanner.Messages))
	for i := range j.scanner.Messages {
		j.calls = append(j.calls, call{Message: &j.scanner.Messages[i]})
		c := &j.calls[i]
		method, _ := c.Get(jsonrpc.FieldMethod).Text()
		if mismatch := c.findNameSource(method); mismatch != nil {
			return mismatch
		}
		if mismatch := c.LookAlike(c.source, jsonrpc.FieldArguments, jsonrpc.FieldMeta, jsonrpc.FieldVersion); mismatch != nil {
			return mismatch
		}
		if method == methodCallTool {
			if mismatch := j.findArguments(c); mismatch != nil {
				return mismatch
			}
		}
	}
	return nil
}

func (c *call) findNameSource(method string) *finding.Finding {
	if c.source, c.named = jsonrpc.NameField(method); c.named {
		return nil
	}
	hasName, hasURI := !c.Get(jsonrpc.FieldName).IsNil(), !c.Get(jsonrpc.FieldURI).IsNil()
	if hasName && hasURI {
		return finding.New(finding.AmbiguousMember, `The params have both "name" and "uri", so Mcp-Name could mirror either.`).
			At(c.Pointer(jsonrpc.FieldURI.Path()))
	}
	if c.source = jsonrpc.FieldName; hasURI {
		c.source = jsonrpc.FieldURI
	}
	return c.LookAlike(jsonrpc.FieldName, jsonrpc.FieldURI)
}

func (j *Judge) findArguments(c *call) *finding.Finding {
	tool, _ := c.Get(jsonrpc.FieldName).Text()
	bindings, listed := j.rules.Tools.Bindings(tool)
	first := len(j.arguments)
	for i := range bindings {
		value, mismatch := c.Argument(bindings[i].Path)
		if mismatch != nil {
			return mismatch
		}
		j.arguments = append(j.arguments, argument{&bindings[i], value})
	}
	c.unlisted, c.arguments = !listed, j.arguments[first:]
	return nil
}

// checkEnvelopes is step 6. It also settles the era, which the body has a say in.
func (j *Judge) checkEnvelopes() *finding.Finding {
	var mismatch *finding.Finding
	if j.envelopes, mismatch, j.longID = j.scanner.Envelopes(j.envelopes, j.rules.Limits.ID); mismatch != nil {
		return mismatch
	}
	j.result.Messages = slices.Grow(j.result.Messages, len(j.envelopes))
	for i, envelope := range j.envelopes {
		j.result.Messages = append(j.result.Messages, Message{Envelope: envelope})
		j.noteVoid(&j.calls[i], jsonrpc.FieldParams)
	}
	j.settleEra()
	allowed := j.rules.Batches == BatchesAlways || j.rules.Batches == BatchesLegacy && !j.modern
	switch {
	case j.scanner.Batch && !allowed:
		return finding.New(finding.BatchNotAllowed, "Batches are not allowed here: send each message in its own POST.")
	case j.modern && slices.ContainsFunc(j.envelopes, func(e jsonrpc.Envelope) bool { return e.Kind == jsonrpc.Response }):
		return finding.New(finding.InvalidMessage, "From 2026-07-28 a client may not POST a response.")
	}
	return nil
}

func (j *Judge) settleEra() {
	if !j.scanner.Batch && j.envelopes[0].Method == methodInitialize && j.calls[0].Get(jsonrpc.FieldVersion).IsNil() {
		j.modern = false
		return
	}
	for i := 0; i < len(j.calls) && !j.modern; i++ {
		if declared := j.calls[i].Get(jsonrpc.FieldVersion); !declared.IsNil() {
			version, _ := declared.Text()
			j.modern = !mcp.IsLegacy(version)
		}
	}
}

func (j *Judge) noteVoid(c *call, field jsonrpc.Field) {
	if c.Get(field).IsNullOrEmptyArray() {
		j.note(finding.New(finding.Nonconforming, "The member at %s is null or [], where an object belongs.", field.Path()).
			At(c.Pointer(field.Path())))
	}
}

// checkIDSize ends step 7.
func (j *Judge) checkIDSize() *finding.Finding { return j.longID }

// checkMetaVersion is step 8.
func (j *Judge) checkMetaVersion() *finding.Finding {
	for i := range j.calls {
		if c := &j.calls[i]; j.modern && j.envelopes[i].Kind == jsonrpc.Request && !c.Get(jsonrpc.FieldVersion).IsString() {
			return finding.New(finding.InvalidParams,
				`From 2026-07-28 a request must have a string in params._meta["io.modelcontextprotocol/protocolVersion"].`).
				At(c.Pointer(jsonrpc.FieldVersion.Path()))
		}
	}
	return nil
}
