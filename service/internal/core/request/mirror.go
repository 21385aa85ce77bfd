package request

import (
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

// This file is step 7 for the version, the method and the name. In each header's
// turn the body's value is judged first, and then the header against it.

// mirror is one header beside the body member that it must agree with.
type mirror struct {
	header string
	line   *line
	// path locates the member in its message, and text is its value if present.
	path, text string
	present    bool
	// required means that a present member must have its header.
	required bool
	// encoded means that the header may use the sentinel.
	encoded bool
	// integer means that the two are compared as numbers.
	integer bool
}

func (j *Judge) compare(c *call, m *mirror) *finding.Finding {
	reason, predicate := m.disagreement()
	if reason == 0 {
		return j.checkLineSize(m.line)
	}
	mismatch := j.aboutHeader(m.header, reason, predicate).At(c.Pointer(m.path))
	if m.present {
		mismatch.WithValue(m.text)
	}
	return mismatch
}

func (m *mirror) disagreement() (reason finding.Reason, predicate string) {
	switch {
	case !m.line.present() && m.present && m.required:
		return finding.MissingHeader, "is required from 2026-07-28, and is absent"
	case !m.line.present():
		return 0, ""
	case !m.present:
		return finding.UnexpectedHeader, "has nothing in the body to mirror"
	}
	claimed := m.line.value
	if m.encoded {
		if !m.line.decode() {
			return finding.InvalidHeader, "must be printable ASCII, with padded Base64 of UTF-8 between =?base64? and ?="
		}
		claimed = m.line.decoded
	}
	if m.integer && claimed != m.text {
		if m.line.integer == "" {
			m.line.integer, _ = safeInteger(jsonrpc.Number(claimed))
		}
		claimed = m.line.integer
	}
	if claimed != m.text {
		return finding.HeaderMismatch, "differs from the body"
	}
	return 0, ""
}

func (l *line) decode() (ok bool) {
	if l.decoded != "" {
		return true
	}
	l.decoded, ok = header.Decode(l.value)
	return ok
}

// checkLineSize matters for an integer, which may be spelt at any length.
func (j *Judge) checkLineSize(l *line) *finding.Finding {
	if !l.present() {
		return nil
	}
	if mismatch := j.checkValueSize("A routing value", l.decoded); mismatch != nil {
		return mismatch.InHeader(l.name, l.value)
	}
	return nil
}

// needsHeaders reports whether the i-th message must be mirrored. No one value
// describes a batch, and the specification asks nothing of a notification.
func (j *Judge) needsHeaders(i int) bool {
	return j.modern && !j.scanner.Batch && j.envelopes[i].Kind == jsonrpc.Request
}

// routingText returns a string member that is to be a routing field.
func (j *Judge) routingText(c *call, path string, value jsonrpc.Value) (string, *finding.Finding) {
	text, ok := value.Text()
	if !ok {
		return "", finding.New(finding.InvalidMessage, "A routing value holds an unpaired surrogate escape, which no header can carry.").
			At(c.Pointer(path))
	}
	if mismatch := j.checkValueSize("A routing value", text); mismatch != nil {
		return "", mismatch.At(c.Pointer(path))
	}
	return text, nil
}

func (j *Judge) checkVersionHeader() *finding.Finding {
	sent, agreed := &j.headers.version, true
	for i := range j.calls {
		c := &j.calls[i]
		m := mirror{header: header.Version, line: sent, path: jsonrpc.FieldVersion.Path(), present: true}
		m.required = j.modern && j.envelopes[i].Kind == jsonrpc.Request
		var mismatch *finding.Finding
		switch declared := c.Get(jsonrpc.FieldVersion); {
		case declared.IsString():
			if m.text, mismatch = j.routingText(c, m.path, declared); mismatch != nil {
				return mismatch
			}
			agreed = agreed && (j.result.Version == "" || j.result.Version == m.text)
			j.result.Version = m.text
		case declared.IsNil() && (sent.present() || !m.required):
			continue
		case m.required && sent.present() && !mcp.IsLegacy(sent.value):
			continue // step 8 refuses a version that is no string
		case sent.present():
			return j.aboutHeader(header.Version, finding.HeaderMismatch, "differs from the body, whose version is not a string").
				At(c.Pointer(m.path)).WithValue(string(declared))
		default:
			m.text = string(declared)
		}
		if mismatch = j.compare(c, &m); mismatch != nil {
			return mismatch
		}
	}
	if !agreed {
		j.result.Version = ""
	}
	if j.scanner.Batch && j.result.Version > lastBatchVersion {
		j.note(finding.New(finding.Nonconforming, "The body is a batch, which MCP dropped in 2025-06-18."))
	}
	return j.checkVersionSize()
}

func (j *Judge) checkMethodHeader() *finding.Finding {
	for i, envelope := range j.envelopes {
		c, path := &j.calls[i], jsonrpc.FieldMethod.Path()
		if mismatch := j.checkValueSize("The method", envelope.Method); mismatch != nil {
			return mismatch.At(c.Pointer(path))
		}
		if mismatch := j.compare(c, &mirror{
			header: header.Method, line: &j.headers.method, path: path,
			text: envelope.Method, present: envelope.Method != "", required: j.needsHeaders(i),
		}); mismatch != nil {
			return mismatch
		}
	}
	return nil
}

func (j *Judge) checkNameHeader() *finding.Finding {
	for i := range j.calls {
		c, message := &j.calls[i], &j.result.Messages[i]
		if mismatch := j.readName(c, message); mismatch != nil {
			return mismatch
		}
		required := j.needsHeaders(i) && c.named
		if required && c.source == jsonrpc.FieldTaskID && !j.headers.name.present() {
			required = false // released clients omit it
			j.note(j.aboutHeader(header.Name, finding.Nonconforming, "is absent from a task call"))
		}
		if mismatch := j.compare(c, &mirror{
			header: header.Name, line: &j.headers.name, path: c.source.Path(),
			text: message.Name, present: message.HasName, required: required, encoded: true,
		}); mismatch != nil {
			return mismatch
		}
	}
	return nil
}

func (j *Judge) readName(c *call, message *Message) (mismatch *finding.Finding) {
	switch name, path := c.Get(c.source), c.source.Path(); {
	case name.IsString() && message.Kind != jsonrpc.Response:
		message.Name, mismatch = j.routingText(c, path, name)
		message.HasName = mismatch == nil
	case c.named:
		mismatch = finding.New(finding.InvalidParams, "A call of %s must have a string at %s.", message.Method, path).At(c.Pointer(path))
	}
	return mismatch
}
