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
	// decoderCost is about what a decoder takes besides its window.
	decoderCost = 128 << 10
	// zstdWindow is the most that RFC 9659 lets HTTP use.
	zstdWindow = 8 << 20
)

// decoders gives each coding's reader, and what such a reader holds beyond decoderCost.
var decoders = map[string]struct {
	open func(io.Reader) (io.Reader, error)
	held func(io.Reader) int
}{
	"gzip":    {openGzip, nil},
	"x-gzip":  {openGzip, nil},
	"deflate": {func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }, nil},
	"br":      {func(r io.Reader) (io.Reader, error) { return brotli.NewReader(r), nil }, brotliHeld},
	"zstd": {func(r io.Reader) (io.Reader, error) {
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(zstdWindow))
	}, zstdHeld},
}

var errNoRoom = errors.New("there is no memory for the decoder")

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
	// reader is the library's while it runs, and reserved is what it takes of Memory.
	reader   io.Reader
	reserved int
	// lacksRoom means that the budget has refused the reader's memory.
	lacksRoom bool
	expansion expansion
	// findingsSinceKept counts the findings made since a frame was last kept.
	findingsSinceKept int
	stopped           bool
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
		d.findingsSinceKept = 0
	}
}

// CountFinding is called for each finding. The decoder may be nil.
func (d *Decoder) CountFinding() {
	if d != nil {
		d.findingsSinceKept++
	}
}

// CountReleased is called for all that goes to the client. The decoder may be nil.
func (d *Decoder) CountReleased(size int) {
	if d != nil {
		d.expansion.released += size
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
		if !d.reserve() {
			return 0, errNoRoom
		}
		if d.suspend == nil || !d.suspend(struct{}{}) {
			d.suspend = nil
			return 0, io.EOF
		}
	}
	n := copy(into, d.input)
	d.input = d.input[n:]
	d.expansion.countInput(n)
	return n, nil
}

func (d *Decoder) run(suspend func(struct{}) bool) {
	d.suspend = suspend
	fault := d.decode()
	d.Memory.Free(d.reserved)
	d.reader, d.reserved = nil, 0
	if fault != nil && !d.stopped {
		d.Receiver.DecodingFailed(fault)
	}
}

// reserve reports whether the budget has room for what the reader holds now. It is called
// before each wait, for input or for the client.
func (d *Decoder) reserve() bool {
	size := decoderCost
	if held := decoders[d.Coding].held; held != nil && d.reader != nil {
		size += held(d.reader)
	}
	if size > d.reserved && !d.lacksRoom {
		d.lacksRoom = !d.Memory.Reserve(size - d.reserved)
		if !d.lacksRoom {
			d.reserved = size
		}
	}
	return !d.lacksRoom
}

func (d *Decoder) decode() *finding.Finding {
	if !d.reserve() {
		return OutOfMemory()
	}
	reader, err := decoders[d.Coding].open(d)
	if err == nil {
		d.reader = reader
	}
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

// account says why the bytes that were just decoded cannot be used, if they cannot.
func (d *Decoder) account(size int) *finding.Finding {
	const mostDropped = 10_000
	d.expansion.decoded += size
	switch {
	case !d.reserve():
		return OutOfMemory()
	case d.expansion.exceeds(d.FrameLimit):
		return finding.New(finding.LimitExceeded,
			"A compressed stream has grown by over %d bytes more than %d times its size, so the rest is not read.", d.FrameLimit+spareAllowance, maxExpansion)
	case d.findingsSinceKept > mostDropped:
		return finding.New(finding.LimitExceeded, "A compressed stream has brought %d frames in a row with nothing to deliver, so the rest is not read.", mostDropped)
	}
	return nil
}
