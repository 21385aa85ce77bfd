package framing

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
	// decodeStep is how much is decoded at a time.
	decodeStep = 16 << 10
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

// Decodable is false of stacked codings, whose work no output bounds.
func Decodable(codings []string) bool {
	return len(codings) == 0 || len(codings) == 1 && decoders[codings[0]].open != nil
}

// DecoderReceiver takes what a Decoder makes.
type DecoderReceiver interface {
	// Decoded takes the next bytes, which are valid only during the call.
	Decoded(data []byte)
	// WantsMore reports whether there is any use in decoding on.
	WantsMore() bool
	// DecodingFailed is told why nothing more can be read.
	DecodingFailed(fault *finding.Finding)
}

// Decoder undoes a content coding. The libraries pull their input, so they run as a
// coroutine, which is suspended whenever the input runs out.
type Decoder struct {
	// Coding must be one that Decodable accepts.
	Coding   string
	Memory   *Memory
	Receiver DecoderReceiver
	// FrameLimit is the size of the largest frame that is kept.
	FrameLimit int

	resume func() (struct{}, bool)
	cancel func()
	// suspend hands control back, and returns false once there will be no more input.
	suspend func(struct{}) bool
	input   []byte
	// history is how much more the decoder's memory may grow.
	history int
	// These count the bytes decoded and the findings made since a frame was last kept.
	bytesSinceKept, findingsSinceKept int
	stopped                           bool
}

// Write takes the next bytes, cut anywhere.
func (d *Decoder) Write(data []byte) {
	if d.resume == nil {
		d.resume, d.cancel = iter.Pull(d.run)
	}
	d.input = data
	d.resume()
	d.input = nil
}

// FrameKept is called for each frame that is kept. The decoder may be nil.
func (d *Decoder) FrameKept() {
	if d != nil {
		d.bytesSinceKept, d.findingsSinceKept = 0, 0
	}
}

// CountFinding is called for each finding. The decoder may be nil.
func (d *Decoder) CountFinding() {
	if d != nil {
		d.findingsSinceKept++
	}
}

// End takes the end of the input.
func (d *Decoder) End() {
	if d.cancel != nil {
		d.cancel()
	}
}

// Stop ends the coroutine, and tells the receiver nothing more.
func (d *Decoder) Stop() {
	d.stopped = true
	d.End()
}

// Read gives the library its input.
func (d *Decoder) Read(into []byte) (int, error) {
	for len(d.input) == 0 {
		if d.suspend == nil || !d.suspend(struct{}{}) {
			d.suspend = nil
			return 0, io.EOF
		}
	}
	n := copy(into, d.input)
	d.input = d.input[n:]
	return n, nil
}

func (d *Decoder) run(suspend func(struct{}) bool) {
	d.suspend = suspend
	fault := d.decode()
	if fault != nil && !d.stopped {
		d.Receiver.DecodingFailed(fault)
	}
}

func (d *Decoder) decode() *finding.Finding {
	if !d.Memory.Reserve(decoderCost) {
		return OutOfMemory()
	}
	coding := decoders[d.Coding]
	d.history = coding.history
	reader, err := coding.open(d)
	step := make([]byte, decodeStep)
	for err == nil && d.Receiver.WantsMore() {
		var n int
		n, err = reader.Read(step)
		if d.stopped {
			return nil
		}
		if fault := d.account(n); fault != nil {
			return fault
		}
		d.Receiver.Decoded(step[:n])
	}
	// A stream that breaks off is judged by what it brought, as a plain one is.
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return finding.New(finding.MalformedJSON, "The body cannot be decompressed: %s.", finding.Quote(err.Error()))
}

// account also gives up on a stream that is mostly dropped. A few bytes can stand for
// gigabytes, and with no output the client's pace does not bound the work.
func (d *Decoder) account(size int) *finding.Finding {
	const furthest, mostDropped = 64 << 20, 10_000
	growth := min(size, d.history)
	d.history -= growth
	if !d.Memory.Reserve(growth) {
		return OutOfMemory()
	}
	d.bytesSinceKept += size
	if d.bytesSinceKept > d.FrameLimit+furthest || d.findingsSinceKept > mostDropped {
		return finding.New(finding.LimitExceeded,
			"A compressed stream has brought %d bytes in a row with nothing to deliver, so the rest is not read.", d.bytesSinceKept)
	}
	return nil
}
