package engine

import (
	"bytes"
	"sync/atomic"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
)

// Budget bounds how much of something, such as bytes of traffic, the whole process holds.
type Budget struct {
	limit int64
	held  atomic.Int64
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int) *Budget { return &Budget{limit: int64(limit)} }

// Take lends size bytes, unless that would pass the limit.
func (b *Budget) Take(size int) bool { return b.takeUpTo(size, b.limit) }

// Admit is Take for new work. It leaves the last eighth to the streams under way.
func (b *Budget) Admit(size int) bool { return b.takeUpTo(size, b.limit-b.limit/8) }

func (b *Budget) takeUpTo(size int, limit int64) bool {
	for {
		held := b.held.Load()
		if held+int64(size) > limit {
			return false
		}
		if b.held.CompareAndSwap(held, held+int64(size)) {
			return true
		}
	}
}

// Give takes back what was lent.
func (b *Budget) Give(size int) { b.held.Add(-int64(size)) }

// Held returns the bytes on loan.
func (b *Budget) Held() int { return int(b.held.Load()) }

// Limit returns the most that may be on loan.
func (b *Budget) Limit() int { return int(b.limit) }

// ScanCost estimates from above the memory that judging a body takes besides the body.
// The scanner indexes each member, which has a colon and is at least `"":0,`.
func ScanCost(body []byte) int {
	const negligible, smallestMember, perMember = 64 << 10, 5, 48
	if len(body) <= negligible {
		return 0
	}
	return perMember * min(bytes.Count(body, []byte{':'}), len(body)/smallestMember)
}

// PartsCost estimates from above the memory that header lines, or the nested messages
// of a gRPC message, take once decoded, however short they were on the wire.
func PartsCost(parts int) int {
	const negligible, perPart = 128, 256
	if parts <= negligible {
		return 0
	}
	return perPart * parts
}

// TurnedAway is the error of a door's Recv for a message that could not be taken in.
type TurnedAway struct{ Cause *finding.Finding } //nolint:errname // it reads as what happened

func (t *TurnedAway) Error() string { return t.Cause.Message }

// Undecodable returns the error for a message that protobuf has rejected.
func Undecodable(err error) error {
	return &TurnedAway{Cause: finding.New(finding.Unavailable, "The gateway's message cannot be decoded: %s.", finding.Quote(err.Error()))}
}

// Overloaded returns the finding for work that the budget cannot hold.
func Overloaded() *finding.Finding {
	return finding.New(finding.Unavailable, "The service is overloaded, and has no memory left for this request.")
}

// Buffer is bytes that a door holds, on loan from the budget.
type Buffer struct {
	budget *Budget
	bytes  []byte
}

// Buffer returns an empty buffer. Free it when done.
func (e *Engine) Buffer() Buffer { return Buffer{budget: e.budget} }

// Append reports false, and changes nothing, if the budget has no room.
func (b *Buffer) Append(data []byte) bool {
	if need := len(b.bytes) + len(data); need > cap(b.bytes) {
		size := max(need, cap(b.bytes)+cap(b.bytes)/2)
		if !b.budget.Take(size - cap(b.bytes)) {
			return false
		}
		b.bytes = append(make([]byte, 0, size), b.bytes...)
	}
	b.bytes = append(b.bytes, data...)
	return true
}

// Bytes returns the content, which stays valid after Free.
func (b *Buffer) Bytes() []byte { return b.bytes }

// Free empties the buffer and ends the loan.
func (b *Buffer) Free() {
	b.budget.Give(cap(b.bytes))
	b.bytes = nil
}

// Reserve is Take, for the guard.
func (b *Budget) Reserve(size int) bool { return b.Take(size) }

// Free is Give, for the guard.
func (b *Budget) Free(size int) { b.Give(size) }
