package engine

// scratchBudget charges an exchange, as new work, for what is decoded to judge its request.
type scratchBudget Exchange

func (b *scratchBudget) Reserve(size int) bool { return b.account.ReserveForNew(size) }

func (b *scratchBudget) Free(size int) { b.account.Free(size) }
