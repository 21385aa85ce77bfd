package grpcwire

import (
	"math/bits"
	"sync"
)

// joined holds the buffers in which a message's frames are put together. Unlike
// gRPC's pool, it does not clear what is about to be overwritten.
var joined bufferPool

// bufferPool has a pool for each quarter of a power of two.
type bufferPool [4 * 32]sync.Pool

func sizeClass(size int) (class, capacity int) {
	shift := max(bits.Len(uint(size-1)), 3) - 3
	steps := (size-1)>>shift + 1
	return 4*shift + max(steps, 5) - 5, max(steps, 5) << shift
}

func (p *bufferPool) Get(size int) *[]byte {
	class, capacity := sizeClass(max(size, 1))
	buffer, found := p[class].Get().(*[]byte)
	if !found {
		buffer = new(make([]byte, capacity))
	}
	*buffer = (*buffer)[:size]
	return buffer
}

func (p *bufferPool) Put(buffer *[]byte) {
	class, _ := sizeClass(cap(*buffer))
	p[class].Put(buffer)
}
