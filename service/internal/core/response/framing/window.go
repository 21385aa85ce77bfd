package framing

import (
	"io"
	"reflect"
)

// A few bytes of brotli or zstd can declare a window of megabytes, which the library allocates
// before it has decoded anything. Neither library tells its size, so it is read from their
// fields. A test compares these figures with the heap.

// brotliHeld returns the size of a brotli reader's window and code tables.
func brotliHeld(reader io.Reader) int {
	state := reflect.ValueOf(reader).Elem()
	held := state.FieldByName("ringbuffer").Cap()
	for _, group := range []string{"literal_hgroup", "insert_copy_hgroup", "distance_hgroup"} {
		codes := state.FieldByName(group).FieldByName("codes")
		held += codes.Cap() * int(codes.Type().Elem().Size())
	}
	return held
}

// zstdHeld returns the size of a zstd reader's window, and the most that its buffers for a block take.
func zstdHeld(reader io.Reader) int {
	const largestBlock, blockBuffers = 128 << 10, 3
	frame := reflect.ValueOf(reader).Elem().FieldByName("frame")
	if frame.IsNil() {
		return 0
	}
	return frame.Elem().FieldByName("history").FieldByName("ring").Cap() + blockBuffers*largestBlock
}
