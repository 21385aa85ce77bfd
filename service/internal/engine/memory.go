package engine

import (
	"github.com/mcpverdict/mcpverdict/service/internal/budget"
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

const (
	// SmallMessage is how much of a call a door's transport takes in before it is asked.
	// Such a message is in memory already, so an exchange under way is not ended for one.
	SmallMessage = 64 << 10
	// MaxMessage has room for the largest body that a profile may allow, and its headers.
	MaxMessage = mcp.LargestRequestBody + 8<<20
	// maxParts leaves room beside the most header lines that a profile may allow.
	maxParts = 2_000_000
)

// reserve takes memory as new work until a request has passed or a response has begun.
func (x *Exchange) reserve(size int) bool {
	if x.passed || x.stream != nil {
		return x.account.Reserve(size)
	}
	return x.account.ReserveForNew(size)
}

// ReserveMessage makes room for the gateway's next message, before the door reads it.
// Its error is a *RefusalError.
func (x *Exchange) ReserveMessage(size int) error {
	if size > MaxMessage {
		return &RefusalError{finding.OverLimit("The gRPC message's size in bytes", size, MaxMessage)}
	}
	isFirst := !x.hasMessage
	x.hasMessage = true
	x.account.Change(budget.Reading, 0)
	if !isFirst && size <= SmallMessage {
		return nil
	}
	return x.addMessageCost(2 * size) // as it came, and decoded
}

// MessageArrived says that the door has read all of the message that it reserved.
func (x *Exchange) MessageArrived() { x.account.Change(0, budget.Reading) }

// ReserveParts makes room for the values that decoding the current message will make.
// Its error is a *RefusalError.
func (x *Exchange) ReserveParts(parts int) error {
	if parts > maxParts {
		return &RefusalError{finding.OverLimit("The number of header lines and other parts in the gRPC message", parts, maxParts)}
	}
	return x.addMessageCost(budget.PartsCost(parts))
}

func (x *Exchange) addMessageCost(cost int) error {
	if !x.reserve(cost) {
		return &RefusalError{outOfMemory()}
	}
	x.messageCost += cost
	return nil
}

// FreeMessage says that the door is done with its current message.
func (x *Exchange) FreeMessage() { x.account.Free(x.keepMessage()) }

// keepMessage takes the current message's cost away from FreeMessage, and returns it.
func (x *Exchange) keepMessage() (cost int) {
	cost, x.messageCost = x.messageCost, 0
	return cost
}

// Buffer is bytes that are charged to an exchange.
type Buffer struct {
	account *budget.Account
	reserve func(*budget.Account, int) bool
	bytes   []byte
}

// NewBuffer returns an empty buffer for a response that a door must hold back.
func (x *Exchange) NewBuffer() Buffer {
	return Buffer{account: &x.account, reserve: (*budget.Account).Reserve}
}

// Append reports false, and changes nothing, if the budget has no room.
func (b *Buffer) Append(data []byte) bool {
	if needed := len(b.bytes) + len(data); needed > cap(b.bytes) {
		size := max(needed, cap(b.bytes)+cap(b.bytes)/2)
		if !b.reserve(b.account, size-cap(b.bytes)) {
			return false
		}
		b.bytes = append(make([]byte, 0, size), b.bytes...)
	}
	b.bytes = append(b.bytes, data...)
	return true
}

// Bytes returns the content, which stays valid after Free.
func (b *Buffer) Bytes() []byte { return b.bytes }

// Free empties the buffer, and gives its memory back.
func (b *Buffer) Free() {
	b.account.Free(cap(b.bytes))
	b.bytes = nil
}
