package framing

const (
	// maxExpansion is how many bytes each compressed byte may stand for, beyond the allowance.
	maxExpansion = 50
	// spareAllowance is added to the frame limit, for what surrounds the largest frame.
	spareAllowance = 4 << 20
)

// expansion bounds what a compressed stream can push into a gateway, which may buffer all of
// it. The bound holds for every stretch of the stream, so none can save up for a burst.
type expansion struct {
	decoded, released int
	// covered is how much output the input so far accounts for.
	covered int
}

// output counts what was released too, since tags and errors can outgrow what was decoded.
func (e *expansion) output() int { return max(e.decoded, e.released) }

func (e *expansion) countInput(size int) { e.covered = min(e.covered+maxExpansion*size, e.output()) }

func (e *expansion) exceeds(frameLimit int) bool {
	return e.output()-e.covered > frameLimit+spareAllowance
}
