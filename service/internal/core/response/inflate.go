package response

import (
	"errors"
	"io"
	"iter"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
)

const (
	// inflateStep is how much is decoded at a time.
	inflateStep = 16 << 10
	// decoderCost is about what a decoder takes before its history grows.
	decoderCost = 128 << 10
	// zstdWindow is the most that RFC 9659 lets HTTP use.
	zstdWindow = 8 << 20
)

// decoders gives each coding's reader, and the most history that it keeps.
var decoders = map[string]struct {
	open    func(io.Reader) (io.Reader, error)
	history int
}{
	"gzip":    {openGzip, 0},
	"x-gzip":  {openGzip, 0},
	"deflate": {func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }, 0},
	"br":      {func(r io.Reader) (io.Reader, error) { return brotli.NewReader(r), nil }, 16 << 20},
	"zstd": {func(r io.Reader) (io.Reader, error) {
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(zstdWindow))
	}, zstdWindow},
}

// decodable is false of stacked codings, whose work no output bounds.
func decodable(codings []string) bool {
	return len(codings) == 0 || len(codings) == 1 && decoders[codings[0]].open != nil
}

// inflater feeds the framer from a decoder that pulls its input. That runs as a
// coroutine, which is suspended whenever the input runs out.
type inflater struct {
	guard  *Guard
	resume func() (struct{}, bool)
	cancel func()
	// suspend hands control back, and returns false once there will be no more input.
	suspend func(struct{}) bool
	input   []byte
	// history is how much more the decoder's memory may grow.
	history int
	// barren counts the bytes decoded, and findings those made, since a frame was last kept.
	barren, findings int
	stopped          bool
}

func (f *inflater) write(data []byte) {
	if f.resume == nil {
		f.resume, f.cancel = iter.Pull(f.run)
	}
	f.input = data
	f.resume()
	f.input = nil
}

// progress is called for each frame that is kept, and setback for each finding. Both take a nil inflater.
func (f *inflater) progress() {
	if f != nil {
		f.barren, f.findings = 0, 0
	}
}

func (f *inflater) setback() {
	if f != nil {
		f.findings++
	}
}

// end lets the decoder see the end of the input.
func (f *inflater) end() {
	if f.cancel != nil {
		f.cancel()
	}
}

func (f *inflater) stop() {
	f.stopped = true
	f.end()
}

// Read gives the decoder its input.
func (f *inflater) Read(into []byte) (int, error) {
	for len(f.input) == 0 {
		if f.suspend == nil || !f.suspend(struct{}{}) {
			f.suspend = nil
			return 0, io.EOF
		}
	}
	n := copy(into, f.input)
	f.input = f.input[n:]
	return n, nil
}

func (f *inflater) run(suspend func(struct{}) bool) {
	f.suspend = suspend
	if fault := f.decode(); fault != nil && !f.stopped && !f.guard.finished {
		f.guard.violate(fault)
		f.guard.abandon(fault)
	}
}

func (f *inflater) decode() *finding.Finding {
	g := f.guard
	if !g.take(decoderCost) {
		return outOfMemory()
	}
	decoder := decoders[g.codings[0]]
	f.history = decoder.history
	reader, err := decoder.open(f)
	for step := make([]byte, inflateStep); err == nil && g.err == nil && !g.finished; {
		var n int
		if n, err = reader.Read(step); f.stopped {
			return nil
		}
		if fault := f.account(n); fault != nil {
			return fault
		}
		g.framer.write(step[:n])
	}
	// A stream that breaks off is judged by what it brought, as a plain one is.
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return finding.New(finding.MalformedJSON, "The body cannot be decompressed: %s.", finding.Quote(err.Error()))
}

// account also gives up on a stream that is mostly dropped. A few bytes can stand for
// gigabytes, and with no output the client's pace does not bound the work.
func (f *inflater) account(size int) *finding.Finding {
	const furthest, mostDropped = 64 << 20, 10_000
	g, growth := f.guard, min(size, f.history)
	if f.history -= growth; !g.take(growth) {
		return outOfMemory()
	}
	if f.barren += size; f.barren > g.limits.ResponseFrame+furthest || f.findings > mostDropped {
		return finding.New(finding.LimitExceeded,
			"A compressed stream has brought %d bytes in a row with nothing to deliver, so the rest is not read.", f.barren)
	}
	return nil
}
