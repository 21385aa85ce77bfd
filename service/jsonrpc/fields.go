package jsonrpc

import (
	"slices"
	"strconv"

	"github.com/mcpverdict/mcpverdict/service/finding"
)

// Field is a member that the rules read.
type Field uint8

// The fields, by the object that holds them.
const (
	FieldJSONRPC Field = iota
	FieldID
	FieldMethod
	FieldParams
	FieldResult
	FieldError

	FieldName
	FieldURI
	FieldTaskID
	FieldArguments
	FieldMeta

	FieldVersion

	fieldCount
)

var fieldNames = [fieldCount]string{
	"jsonrpc", "id", "method", "params", "result", "error",
	"name", "uri", "taskId", "arguments", "_meta",
	"io.modelcontextprotocol/protocolVersion",
}

// fieldsOf gives, for each role that has fields, the first and one past the last.
var fieldsOf = [...][2]Field{
	roleMessage: {FieldJSONRPC, FieldName},
	roleParams:  {FieldName, FieldVersion},
	roleMeta:    {FieldVersion, fieldCount},
}

// Message is what the scanner picked out of one message. It may be no message at
// all: Envelope says.
type Message struct {
	scanner *Scanner // nil when the value is not an object
	index   int32
	whole   span
	fields  [fieldCount]span
	// lookAlikes has, for each field, a member that could be taken for it.
	lookAlikes *[fieldCount]string
	// idRepeated is true when there are two ids to choose from.
	idRepeated bool
}

// pickFields fills in the current message from an object that closes at end.
func (s *Scanner) pickFields(object *container, names []name, end int) {
	m := &s.Messages[len(s.Messages)-1]
	if object.role == roleMessage {
		m.scanner, m.index, m.whole = s, int32(len(s.Messages)-1), span{object.start, int32(end + 1)}
	}
	first, limit := fieldsOf[object.role][0], fieldsOf[object.role][1]
	for i, n := range names {
		text := s.nameText(n)
		if offset := slices.Index(fieldNames[first:limit], text); offset >= 0 {
			field := first + Field(offset)
			m.idRepeated = m.idRepeated || field == FieldID && m.fields[FieldID].end != 0
			m.fields[field] = s.valueOf(names, i, end)
			continue
		}
		for field := first; field < limit; field++ {
			if mayLookLike(text, fieldNames[field]) && LooksLike(text, fieldNames[field]) {
				if m.lookAlikes == nil {
					m.lookAlikes = new([fieldCount]string)
				}
				m.lookAlikes[field] = text
			}
		}
	}
}

// mayLookLike cheaply rules out most names. A look-alike of an ASCII name is never
// shorter, and is longer only by trailing NULs or by letters outside ASCII. One
// that passes may still differ.
func mayLookLike(name, want string) bool {
	if len(name) < len(want) {
		return false
	}
	last := len(want) - 1
	return len(name) > len(want) && (name[0] >= 0x80 || name[0]|0x20 == want[0]|0x20) || name[last]|0x20 == want[last]|0x20
}

// Get returns a field's value, which is empty when the field is absent.
func (m *Message) Get(field Field) Value {
	if m.scanner == nil {
		return ""
	}
	return m.scanner.value(m.fields[field])
}

// Text returns the whole message as it was written.
func (m *Message) Text() string { return string(m.scanner.value(m.whole)) }

// Pointer returns the JSON Pointer that path, such as /params/name, has in the input.
func (m *Message) Pointer(path string) string {
	if m.scanner == nil || !m.scanner.Batch {
		return path
	}
	return "/" + strconv.Itoa(int(m.index)) + path
}

// Path returns the field's JSON Pointer within its message.
func (f Field) Path() string { return fieldPaths[f] }

var fieldPaths = func() (paths [fieldCount]string) {
	for field := range fieldCount {
		paths[field] = field.parentPath() + pointerStep(fieldNames[field])
	}
	return paths
}()

func (f Field) parentPath() string {
	switch {
	case f < FieldName:
		return ""
	case f < FieldVersion:
		return "/params"
	default:
		return "/params/_meta"
	}
}

// LookAlike reports a member that a decoder could take for one of the envelope's
// members or of the further fields given.
func (m *Message) LookAlike(further ...Field) *finding.Finding {
	if m.lookAlikes == nil {
		return nil
	}
	for field := range fieldCount {
		if name := m.lookAlikes[field]; name != "" && (field < FieldName || slices.Contains(further, field)) {
			return lookAlikeFinding(m.Pointer(field.parentPath()), name, fieldNames[field])
		}
	}
	return nil
}
