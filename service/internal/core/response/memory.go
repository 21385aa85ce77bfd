package response

import (
	"errors"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
)

var errStopped = errors.New("the guard is stopped")

// idleBuffer is the most that a buffer keeps for the next frame.
const idleBuffer = 2 << 10

func (g *Guard) take(size int) bool {
	if g.deps.Budget != nil && !g.deps.Budget.Reserve(size) {
		return false
	}
	g.held += size
	return true
}

func (g *Guard) give(size int) {
	if g.held -= size; g.deps.Budget != nil && size > 0 {
		g.deps.Budget.Free(size)
	}
}

func outOfMemory() *finding.Finding {
	return finding.New(finding.Unavailable, "The service has no memory left to hold the server's frame.")
}

// extend appends to a buffer whose capacity is on loan from the budget.
func (g *Guard) extend(buffer *[]byte, data []byte) bool {
	// The spare room is for the line ends that are sure to follow.
	const spare = 64
	if need := len(*buffer) + len(data); need > cap(*buffer) {
		size := max(need, min(2*cap(*buffer), max(g.limits.ResponseFrame, maxRun))) + spare
		if !g.take(size - cap(*buffer)) {
			return false
		}
		*buffer = append(make([]byte, 0, size), *buffer...)
	}
	*buffer = append(*buffer, data...)
	return true
}

// extendFrame is extend under the frame limit. It says why the frame cannot be kept.
func (g *Guard) extendFrame(buffer *[]byte, data []byte) *finding.Finding {
	if limit := g.limits.ResponseFrame; len(*buffer)+len(data) > limit {
		return finding.New(finding.LimitExceeded, "A frame's size in bytes is %d or more, over the limit of %d.", limit+1, limit)
	}
	if !g.extend(buffer, data) {
		return outOfMemory()
	}
	return nil
}

// releaseScanner keeps no room for another batch, which a stream may idle on for hours.
func (g *Guard) releaseScanner() {
	if len(g.scanner.Messages) > 1 {
		g.envelopes = nil
	}
	g.scanner.Reset(idleBuffer)
}

func (g *Guard) discard(buffer *[]byte) {
	g.give(cap(*buffer))
	*buffer = nil
}

// trim frees an empty buffer that has grown, so that an idle stream holds little.
func (g *Guard) trim(buffer *[]byte) {
	if len(*buffer) == 0 && cap(*buffer) > idleBuffer {
		g.discard(buffer)
	}
}
