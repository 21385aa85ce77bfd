package jsonrpc

import (
	"slices"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
)

// Kind says whether a message is a request, a notification or a response.
// Its numbers are those of the contract's MessageKind.
type Kind int32

// The kinds.
const (
	Request Kind = iota + 1
	Notification
	Response
)

// Envelope is what makes a message JSON-RPC.
type Envelope struct {
	Kind Kind
	// ID is canonical JSON text. It is empty for a notification, and for an error
	// whose id is null or absent.
	ID     string
	Method string
}

// IsNamed reports whether a call of the method must have an id and a target, which a
// modern client mirrors in Mcp-Name.
func IsNamed(method string) bool {
	switch method {
	case "tools/call", "prompts/get", "resources/read", "tasks/get", "tasks/update", "tasks/cancel":
		return true
	}
	return false
}

// Envelopes checks that the last scan found one JSON-RPC 2.0 message or a batch of
// them, and appends their envelopes to list. An id over idLimit is no fault here:
// its envelope has an empty ID, and overLimit reports it.
func (s *Scanner) Envelopes(list []Envelope, idLimit int) (envelopes []Envelope, invalid, overLimit *finding.Finding) {
	if len(s.Messages) == 0 {
		return list, finding.New(finding.InvalidMessage, "The batch is empty."), nil
	}
	list = slices.Grow(list, len(s.Messages))
	var requestIDs map[string]bool
	if len(s.Messages) > 1 {
		requestIDs = make(map[string]bool, len(s.Messages))
	}
	for i := range s.Messages {
		m := &s.Messages[i]
		envelope, fault := m.envelope(idLimit)
		switch {
		case fault != nil && fault.Reason != finding.LimitExceeded:
			return list, fault, nil
		case fault != nil:
			overLimit = fault
		case requestIDs != nil && envelope.Kind == Request:
			if requestIDs[envelope.ID] {
				return list, m.invalid(FieldID, "Two requests in the batch have the same id."), nil
			}
			requestIDs[envelope.ID] = true
		}
		list = append(list, envelope)
	}
	return list, nil, overLimit
}

func (m *Message) envelope(idLimit int) (Envelope, *finding.Finding) {
	if m.scanner == nil {
		return Envelope{}, finding.New(finding.InvalidMessage, "A message must be a JSON object, and a batch may hold only messages.")
	}
	if version, _ := m.Get(FieldJSONRPC).Text(); version != "2.0" {
		return Envelope{}, m.invalid(FieldJSONRPC, `The member "jsonrpc" must be the string "2.0".`)
	}
	read := m.methodEnvelope
	if m.Get(FieldMethod) == "" {
		read = m.responseEnvelope
	}
	envelope, hasID, fault := read()
	if fault == nil && hasID {
		envelope.ID, fault = m.Get(FieldID).ID(idLimit)
		if fault != nil {
			fault.At(m.Pointer(FieldID.Path()))
		}
	}
	return envelope, fault
}

func (m *Message) methodEnvelope() (envelope Envelope, hasID bool, fault *finding.Finding) {
	method, ok := m.Get(FieldMethod).Text()
	params, hasID := m.Get(FieldParams), m.Get(FieldID) != "" && !m.hasNullID(method)
	switch {
	case !ok || !header.CanCarry(method):
		fault = m.invalid(FieldMethod, "The method must be a string that a header can carry: printable ASCII, not empty, with no outer white space.")
	case m.Get(FieldResult) != "" || m.Get(FieldError) != "":
		fault = m.invalid(FieldMethod, "The message has a method beside a result or an error.")
	case !params.IsNil() && !params.IsObject() && !params.IsArray():
		fault = m.invalid(FieldParams, `The member "params" must be an object or an array.`)
	case !hasID && IsNamed(method):
		fault = m.invalid(FieldID, "A call of "+method+" must have an id.")
	case hasID:
		envelope = Envelope{Kind: Request, Method: method}
	default:
		envelope = Envelope{Kind: Notification, Method: method}
	}
	return envelope, hasID, fault
}

func (m *Message) responseEnvelope() (envelope Envelope, hasID bool, fault *finding.Finding) {
	hasResult, hasError := m.Get(FieldResult) != "", m.Get(FieldError) != ""
	if field, found := m.nullOutcome(); found {
		hasResult, hasError = field != FieldResult, field != FieldError
	}
	switch {
	case hasResult && hasError:
		fault = m.invalid(FieldError, "The response has both a result and an error.")
	case !hasResult && !hasError:
		fault = m.invalid(FieldMethod, "The message has no method, result or error.")
	}
	return Envelope{Kind: Response}, hasResult || !m.Get(FieldID).IsNil(), fault
}

func (m *Message) invalid(field Field, message string) *finding.Finding {
	return finding.New(finding.InvalidMessage, "%s", message).At(m.Pointer(field.Path()))
}
