package grpcwire

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/emptypb"
)

// Writer is a message that is being encoded.
type Writer []byte

// Text writes a string or bytes field, unless it is empty.
func (w *Writer) Text(number Number, text string) {
	if text != "" {
		w.Present(number, text)
	}
}

// Present writes a string or bytes field even if it is empty.
func (w *Writer) Present(number Number, text string) {
	*w = protowire.AppendString(protowire.AppendTag(*w, number, protowire.BytesType), text)
}

// Int writes a field that is a number, an enum or a boolean.
func (w *Writer) Int(number Number, value int32) {
	*w = protowire.AppendVarint(protowire.AppendTag(*w, number, protowire.VarintType), uint64(value))
}

// Open begins a nested message. Give its result to Close.
func (w *Writer) Open(number Number) (start int) {
	*w = append(protowire.AppendTag(*w, number, protowire.BytesType), 0)
	return len(*w)
}

// Close ends a nested message, and widens the one byte kept for its length if need be.
func (w *Writer) Close(start int) {
	size := uint64(len(*w) - start)
	if extra := protowire.SizeVarint(size) - 1; extra > 0 {
		*w = slices.Insert(*w, start, make([]byte, 8)[:extra]...)
	}
	protowire.AppendVarint((*w)[:start-1], size)
}

// NewWriter returns a writer with room for an ordinary reply.
func NewWriter() Writer { return make(Writer, 0, 512) }

// Message returns a message that encodes as what has been written.
func (w Writer) Message() proto.Message {
	carrier := &emptypb.Empty{}
	carrier.ProtoReflect().SetUnknown(protoreflect.RawFields(w))
	return carrier
}
