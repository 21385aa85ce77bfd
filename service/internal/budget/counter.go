package budget

import "sync/atomic"

// counter bounds how much of one thing the whole process holds. It is safe for concurrent use.
type counter struct {
	limit int64
	held  atomic.Int64
}

// reserveUpTo takes an amount, unless that would pass the limit given.
func (c *counter) reserveUpTo(amount int, limit int64) bool {
	for {
		held := c.held.Load()
		if held+int64(amount) > limit {
			return false
		}
		if c.held.CompareAndSwap(held, held+int64(amount)) {
			return true
		}
	}
}

// Free gives back what was reserved.
func (c *counter) Free(amount int) { c.held.Add(-int64(amount)) }

// Held returns how much is reserved.
func (c *counter) Held() int { return int(c.held.Load()) }

// Limit returns the most that may be reserved.
func (c *counter) Limit() int { return int(c.limit) }
