package jsonrpc

import "github.com/mcpverdict/mcpverdict/service/internal/core/finding"

// Param returns the value at a path of member names under params, which is empty when
// there is none. It fails if a step has a look-alike. It reads params again, so it is for
// the members that few messages have, and that the scan does not index.
func (m *Message) Param(path ...string) (Value, *finding.Finding) {
	value := m.Get(FieldParams)
	for depth, want := range path {
		if !value.IsObject() {
			return "", nil
		}
		parent := value
		value = ""
		for name, member := range parent.Parts() {
			if name == want {
				value = member
			} else if LooksLike(name, want) {
				return "", lookAlikeFinding(m.pointerUnder(FieldParams, path[:depth]), name, want)
			}
		}
	}
	return value, nil
}
