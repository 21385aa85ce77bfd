package service

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/mcpverdict/mcpverdict/service/internal/grpcwire"
)

// maxParts leaves room beside the most header lines that a profile may allow.
const maxParts = 2_000_000

// countParts returns how many values a decoder could allocate for a message: its
// nested messages, such as header lines, and the elements of its lists. Two bytes
// are enough for one, so the message's size says little about them.
func countParts(message []byte, shape protoreflect.MessageDescriptor) int {
	var odd bool // Refusing what is malformed is left to the decoder.
	return partsUnder(grpcwire.Read(message, &odd), shape, protowire.DefaultRecursionLimit)
}

func partsUnder(reader grpcwire.Reader, shape protoreflect.MessageDescriptor, depth int) (parts int) {
	for fields := shape.Fields(); depth > 0 && reader.Next(); {
		switch field := fields.ByNumber(reader.Number); {
		case field == nil:
		case field.Message() != nil:
			parts += 1 + partsUnder(reader.Message(), field.Message(), depth-1)
		case field.IsList():
			parts++
		}
	}
	return parts
}
