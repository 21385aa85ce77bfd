// Package budget bounds what traffic may hold of the process: bytes of memory, and open streams.
package budget

import "sync/atomic"

// Budget bounds how much of one thing the whole process holds. It is safe for concurrent use.
type Budget struct {
	limit int64
	held  atomic.Int64
}

// New returns a budget of which nothing is held.
func New(limit int) *Budget { return &Budget{limit: int64(limit)} }

// Reserve takes an amount, unless that would pass the limit.
func (b *Budget) Reserve(amount int) bool { return b.reserveUpTo(amount, b.limit) }

func (b *Budget) reserveUpTo(amount int, limit int64) bool {
	for {
		held := b.held.Load()
		if held+int64(amount) > limit {
			return false
		}
		if b.held.CompareAndSwap(held, held+int64(amount)) {
			return true
		}
	}
}

// Free gives back what was reserved.
func (b *Budget) Free(amount int) { b.held.Add(-int64(amount)) }

// Held returns how much is reserved.
func (b *Budget) Held() int { return int(b.held.Load()) }

// Limit returns the most that may be reserved.
func (b *Budget) Limit() int { return int(b.limit) }
