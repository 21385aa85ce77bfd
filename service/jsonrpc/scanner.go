// Package jsonrpc reads JSON-RPC messages in one pass, with no tree and no recursion.
//
// The scanner accepts what RFC 8259 accepts, in UTF-8. It differs from a strict
// reader such as jsontext on purpose in three ways:
//
//   - An unpaired surrogate escape is well-formed, since JavaScript emits them.
//     In a member name it counts as U+FFFD, as it does for Go's decoders.
//   - Members may repeat inside result and error, and under OpaqueParams inside params.
//   - Nesting and batch size are limited by Options.
package jsonrpc

import (
	"math"
	"unsafe"

	"github.com/mcpverdict/mcpverdict/service/finding"
)

// MaxSize is the largest input that the scanner's 32-bit offsets can describe.
const MaxSize = math.MaxInt32

// ByteOrderMark is U+FEFF in UTF-8. The scanner does not accept one.
const ByteOrderMark = "\uFEFF"

// Options say how to scan.
type Options struct {
	// MaxDepth is how many objects and arrays may be open at once.
	MaxDepth int
	// MaxBatch is how many members a batch may have.
	MaxBatch int
	// OpaqueParams treats params like result: well-formed, and otherwise unread.
	OpaqueParams bool
}

// Scanner holds the outcome of the last scan and the memory for the next. The
// zero value is ready. What it returns points into the input and into itself, and
// is valid until either is changed.
type Scanner struct {
	// Messages has the one message, or each member of a batch.
	Messages []Message
	// Batch is true when the input is an array.
	Batch bool

	options Options
	data    []byte
	text    string // data, uncopied
	// overLimit and repeat are the first fault of their kind. The scan goes on
	// after either, so that the refusal can carry the id.
	overLimit, repeat *finding.Finding

	open    []container // outermost first
	names   []name      // of the open objects
	decoded []byte      // names that had escapes
	table   []uint32    // for finding repeats in large objects
	// objects and members index arguments and the objects directly under it.
	objects []object
	members []name
}

// container is an object or array that is still open.
type container struct {
	start     int32 // offset of its bracket
	firstName int32 // its first entry in names
	index     int32 // of an array's current element
	role      role
	array     bool
}

// role says what is read from a container.
type role uint8

const (
	roleOpaque role = iota // need only be well-formed
	rolePlain              // may not repeat a name; so for all that follow
	roleBatch
	roleMessage
	roleParams
	roleMeta
	roleArguments
)

// Scan reads data, which must be at most MaxSize bytes. It returns nil if data is
// one JSON value within the limits in which no object repeats a name.
func (s *Scanner) Scan(data []byte, options Options) *finding.Finding {
	s.Reset()
	s.options, s.data = options, data
	s.text = unsafe.String(unsafe.SliceData(data), len(data)) //nolint:gosec // read-only view; see Scanner
	if first, _ := peek(data, 0); first == '[' {
		s.Batch = true
	} else {
		s.Messages = append(s.Messages, Message{})
	}
	if end := s.walk(data); end < 0 {
		s.dropMessages()
		if s.overLimit == nil {
			return malformed(data, ^end)
		}
	}
	if s.overLimit != nil {
		return s.overLimit
	}
	return s.repeat
}

// retained is how many entries of each list a scanner keeps room for.
const retained = 1 << 12

// Release lets go of the input and of any unusually large memory. Call it before
// the scanner is pooled or left idle.
func (s *Scanner) Release() {
	if max(cap(s.names), cap(s.members), cap(s.decoded)/16, cap(s.Messages)*16) > retained {
		*s = Scanner{}
	}
	s.Reset()
}

// Reset forgets the last scan and keeps its memory.
func (s *Scanner) Reset() {
	s.dropMessages()
	s.Batch, s.data, s.text, s.overLimit, s.repeat = false, nil, "", nil, nil
	s.open, s.names, s.decoded = s.open[:0], s.names[:0], s.decoded[:0]
	s.objects, s.members = s.objects[:0], s.members[:0]
}

func (s *Scanner) dropMessages() {
	clear(s.Messages)
	s.Messages = s.Messages[:0]
}

// walk is JSON's grammar as a state machine, with a label for each state. It
// returns as the skip functions do.
//
//nolint:gocognit,gocyclo,cyclop,funlen // one function, so that the offset stays in a register
func (s *Scanner) walk(data []byte) int {
	var (
		i       int
		c       byte
		top     *container // nil outside the outermost value
		escaped bool
	)
value:
	switch c, i = peek(data, i); c {
	case '"':
		i, _ = skipString(data, i)
	case '{', '[':
		if len(s.open) >= s.options.MaxDepth {
			i = s.skipTooDeep(i)
			break
		}
		top = s.push(top, i, c == '[')
		closer := c + 2 // in ASCII, for both kinds of bracket
		if c, i = peek(data, i+1); c == closer {
			goto closing
		}
		goto entry
	case '-', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		i = skipNumber(data, i)
	case 't':
		i = skipLiteral(data, i, "true")
	case 'f':
		i = skipLiteral(data, i, "false")
	case 'n':
		i = skipLiteral(data, i, "null")
	default:
		return ^i
	}
	if i < 0 {
		return i
	}

afterValue:
	c, i = peek(data, i)
	switch {
	case top == nil && i == len(data):
		return i
	case top == nil:
		return ^i
	case c == ',':
		top.index++
		c, i = peek(data, i+1)
		goto entry
	case c != '}' && c != ']', (c == ']') != top.array:
		return ^i
	}

closing:
	if !top.array && top.role != roleOpaque {
		s.closeObject(top, i)
	}
	s.open, top = s.open[:len(s.open)-1], nil
	if len(s.open) > 0 {
		top = &s.open[len(s.open)-1]
	}
	i++
	goto afterValue

entry:
	if top.array {
		if top.role == roleBatch {
			s.beginBatchMember(top)
		}
		goto value
	}
	if c != '"' {
		return ^i
	}
	start := i
	if i, escaped = skipString(data, i); i < 0 {
		return i
	}
	if top.role != roleOpaque {
		s.names = append(s.names, name{start: int32(start), end: int32(i)})
		if escaped {
			s.decodeLastName()
		}
	}
	if c, i = peek(data, i); c != ':' {
		return ^i
	}
	i++
	goto value
}

func (s *Scanner) push(parent *container, start int, array bool) *container {
	var role role
	if parent != nil && parent.role <= rolePlain {
		role = parent.role
	} else {
		role = s.roleUnder(parent, array)
	}
	s.open = append(s.open, container{start: int32(start), firstName: int32(len(s.names)), role: role, array: array})
	return &s.open[len(s.open)-1]
}

// roleUnder returns the role of a container that opens in parent, under the last name.
func (s *Scanner) roleUnder(parent *container, array bool) role {
	role := rolePlain
	switch {
	case parent == nil && array:
		return roleBatch
	case parent == nil, parent.role == roleBatch:
		role = roleMessage
	case parent.role == roleArguments:
		role = roleArguments
	case parent.role == roleMessage:
		switch name := s.nameText(s.names[len(s.names)-1]); {
		case name == "result", name == "error", name == "params" && s.options.OpaqueParams:
			return roleOpaque
		case name == "params":
			role = roleParams
		}
	case parent.role == roleParams:
		switch s.nameText(s.names[len(s.names)-1]) {
		case "_meta":
			role = roleMeta
		case "arguments":
			role = roleArguments
		}
	}
	if array {
		return rolePlain
	}
	return role
}

func (s *Scanner) closeObject(top *container, end int) {
	names := s.names[top.firstName:]
	if len(names) > 1 && s.repeat == nil {
		if repeated := s.findRepeat(names); repeated >= 0 {
			s.repeat = s.repeatFinding(names[repeated])
		}
	}
	switch top.role {
	case roleMessage, roleParams, roleMeta:
		s.pickFields(top, names, end)
	case roleArguments:
		s.indexObject(names, end)
	}
	s.names = s.names[:top.firstName]
}

// beginBatchMember makes room for one more message. Members past the limit are not read.
func (s *Scanner) beginBatchMember(batch *container) {
	if len(s.Messages) < s.options.MaxBatch {
		s.Messages = append(s.Messages, Message{})
		return
	}
	batch.role = roleOpaque
	if s.overLimit == nil {
		s.overLimit = finding.New(finding.LimitExceeded,
			"The batch has %d or more members, over the limit of %d.", s.options.MaxBatch+1, s.options.MaxBatch)
	}
}

func (s *Scanner) skipTooDeep(start int) int {
	if s.overLimit == nil {
		s.overLimit = finding.New(finding.LimitExceeded,
			"The JSON is nested %d or more levels deep, over the limit of %d.", s.options.MaxDepth+1, s.options.MaxDepth)
	}
	return skipContainer(s.data, start)
}

func malformed(data []byte, offset int) *finding.Finding {
	switch {
	case len(data) == 0:
		return finding.New(finding.MalformedJSON, "The body is empty, where one JSON value is expected.")
	case offset >= len(data):
		return finding.New(finding.MalformedJSON, "The JSON ends after %d bytes, before its value is complete.", len(data))
	default:
		return finding.New(finding.MalformedJSON, "The text is not exactly one JSON value in UTF-8: the fault is at byte %d.", offset)
	}
}
