package engine

// scratchBudget is an exchange as the budget for what judging a request decodes.
type scratchBudget Exchange

func (b *scratchBudget) Reserve(size int) bool { return b.account.ReserveForNew(size) }

func (b *scratchBudget) Free(size int) { b.account.Free(size) }
