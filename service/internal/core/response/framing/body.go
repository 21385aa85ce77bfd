package framing

import (
	"bytes"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// EndFinder follows JSON text that comes in pieces.
type EndFinder interface {
	Write(data []byte)
	// Whole reports whether the text so far is one closed object or array.
	Whole() bool
}

// Body collects a response that is one frame.
type Body struct {
	Memory *Memory
	// Limit is the size of the largest body that is kept.
	Limit int
	// Raw is the body so far.
	Raw []byte
	// EndFinder finds the end of the JSON if the server leaves the stream open. It must be
	// set before Complete is called.
	EndFinder EndFinder
	scanned   int
}

// Add takes the next bytes, or says why the body cannot be kept.
func (b *Body) Add(data []byte) *finding.Finding { return b.Memory.extendFrame(&b.Raw, data, b.Limit) }

// Partial reports whether the body has begun.
func (b *Body) Partial() bool { return len(b.Raw) > 0 }

// Awaited is Partial, except for the white space that a server may send while a tool runs.
func (b *Body) Awaited() bool {
	return len(b.Raw) > maxPreamble || len(bytes.TrimLeft(b.Raw, " \t\r\n")) > 0
}

// HasUnscanned reports whether bytes have come since Complete was last called.
func (b *Body) HasUnscanned() bool { return b.scanned < len(b.Raw) }

// Complete reports whether the body's JSON value has closed. It reads on from where it last stopped.
func (b *Body) Complete() bool {
	fresh := b.Raw[b.scanned:]
	if b.scanned == 0 {
		fresh = bytes.TrimPrefix(fresh, []byte(jsonrpc.ByteOrderMark))
	}
	b.EndFinder.Write(fresh)
	b.scanned = len(b.Raw)
	return b.EndFinder.Whole()
}
