package budget

import "sync"

// Account is what one exchange holds of a budget. Close frees it all, so nothing that an
// exchange forgets can leak. It is safe for concurrent use.
type Account struct {
	mutex  sync.Mutex
	budget *Budget
	held   int
	closed bool
}

// Open ties an unused account to a budget.
func (a *Account) Open(budget *Budget) { a.budget = budget }

// Reserve takes size bytes for work under way, if the budget has them.
func (a *Account) Reserve(size int) bool { return a.reserve(size, (*Budget).Reserve) }

// ReserveForNew takes size bytes for new work, if the budget can spare them.
func (a *Account) ReserveForNew(size int) bool { return a.reserve(size, (*Budget).ReserveForNew) }

func (a *Account) reserve(size int, fromBudget func(*Budget, int) bool) bool {
	if size == 0 {
		return true
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.closed || !fromBudget(a.budget, size) {
		return false
	}
	a.held += size
	return true
}

// Free gives back size bytes. It never gives back more than the account holds.
func (a *Account) Free(size int) {
	if size == 0 {
		return
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	size = min(size, a.held)
	a.held -= size
	a.budget.Free(size)
}

// Close frees all that the account holds. Nothing can be reserved afterwards.
func (a *Account) Close() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.budget.Free(a.held)
	a.held = 0
	a.closed = true
}
