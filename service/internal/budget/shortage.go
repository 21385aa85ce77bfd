package budget

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

const (
	// An account is stalled once it lags by stallAfter. briefStall is enough if it holds
	// inflation times what it has moved, or if an ordinary call has waited that long.
	stallAfter = time.Second
	briefStall = 100 * time.Millisecond
	inflation  = 64
	// maxRankedLag keeps a small holder that has long been quiet behind a large one that has stalled.
	maxRankedLag = 10 * time.Second
	// surveyLife bounds how often all accounts are looked at, however many claims wait.
	surveyLife = 20 * time.Millisecond
)

// shortage chooses who gives way when one resource runs short, from a survey of its holders.
type shortage struct {
	mutex   sync.Mutex
	takenAt time.Duration
	// holders can be ended, and those that hold most and have stalled longest come first.
	holders []holder
	// groups leaves out the accounts that have joined none, which have no share.
	groups map[string]int
	// leaving are the accounts that have been told to end.
	leaving []holder
	// freeable is what is held by those that may soon finish or stall.
	freeable int
	// queuedFrames is what is held by responses that wait for room themselves.
	queuedFrames int
}

// holder is an account as it was at one moment.
type holder struct {
	account           *Account
	group             string
	held              int
	lag               time.Duration
	waiting, inflated bool
	// resting means that the peer owes nothing, and that the account holds little.
	resting bool
}

// asHolder needs the account's mutex.
func (a *Account) asHolder(resource Resource, now time.Duration) holder {
	a.advance(now)
	h := holder{account: a, group: a.group, held: a.held[resource]}
	if a.pace.state.waitsForPeer() && a.isActive(resource) {
		h.waiting, h.lag = true, a.pace.lag
		h.resting = a.pace.state&owed == 0 && h.held <= a.pool.ordinarySize()
		// A message is reserved whole before it comes, which is no fault of its sender's.
		h.inflated = a.pace.state&Reading == 0 && h.held > a.pool.ordinarySize() && h.held/inflation > a.pace.moved
	}
	return h
}

// isActive is false for an idle stream, and for a call that waits for its tool.
func (a *Account) isActive(resource Resource) bool {
	return a.pace.state&(owed|Working) != 0 || resource == Memory && a.held[Memory] > idleBytes
}

func (h *holder) rank() float64 {
	return float64(h.held) * float64(min(h.lag, maxRankedLag)+time.Millisecond)
}

func (s *shortage) survey(p *Pool, resource Resource, now time.Duration) {
	s.takenAt, s.holders, s.leaving, s.groups, s.freeable = now, nil, nil, map[string]int{}, 0
	s.queuedFrames = 0
	p.each(func(a *Account) {
		h := a.asHolder(resource, now)
		switch {
		case h.held == 0:
		case a.ending:
			s.leaving = append(s.leaving, h)
		case a.owner != nil:
			if h.group != "" {
				s.groups[h.group] += h.held
			}
			s.holders = append(s.holders, h)
			if a.pace.state&queued == 0 && a.isActive(resource) {
				s.freeable += h.held
			}
			if a.pace.state&(queued|MidFrame) == queued|MidFrame {
				s.queuedFrames += h.held
			}
		}
	})
	slices.SortFunc(s.holders, func(a, b holder) int { return cmp.Or(cmp.Compare(b.rank(), a.rank()), cmp.Compare(b.lag, a.lag)) })
	// A survey must not keep ended exchanges in memory.
	time.AfterFunc(2*surveyLife, func() { s.forget(now) })
}

func (s *shortage) forget(takenAt time.Duration) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.takenAt == takenAt {
		s.holders, s.leaving, s.groups = nil, nil, nil
	}
}

// relieve marks enough accounts as ending to make room for a claim, and returns the calls that
// tell their owners. hopeless means that nothing is likely to be freed while the claim waits.
func (s *shortage) relieve(p *Pool, c *claim) (evictions []func(), hopeless bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	now := p.now()
	if s.groups == nil || now-s.takenAt >= surveyLife {
		s.survey(p, c.resource, now)
	}
	missing := p.Held(c.resource) + c.amount - c.ceiling - s.stillLeaving(c.resource)
	for _, mustGiveWay := range s.whoGivesWay(c, missing, now) {
		for i := 0; i < len(s.holders) && missing > 0; i++ {
			h := &s.holders[i]
			if h.held == 0 || h.account == c.account || !mustGiveWay(h) {
				continue
			}
			if evict := h.markEnding(c.resource, now, mustGiveWay); evict != nil {
				evictions = append(evictions, evict)
				s.leaving = append(s.leaving, *h)
				if h.group != "" {
					s.groups[h.group] -= h.held
				}
				missing -= h.held
				h.held = 0
			}
		}
	}
	if missing <= s.freeable || len(s.leaving) > 0 || s.takenAt < c.began {
		return evictions, false
	}
	// Responses that wait soon give up or go on, and may then prove to be stalled.
	if c.patience == newWorkPatience && missing <= s.freeable+s.queuedFrames {
		return evictions, false
	}
	// Every other holder is idle or waits too. What this one frees may be enough for them.
	s.freeable += c.total - c.amount
	return nil, true
}

// whoGivesWay returns the tests that pick the holders to end for a claim, in the order of their use.
// Those that have stalled go first. Honest work goes only for another group's share.
func (s *shortage) whoGivesWay(c *claim, missing int, now time.Duration) []func(*holder) bool {
	isOutranked := func(h *holder) bool { return c.outranks(h, now) }
	share := c.ceiling / s.groupsWith(c.group)
	isOwedShare := c.group != "" && s.groups[c.group]+c.amount <= share
	if isOwedShare && (s.freeable < missing || now-c.began >= c.waitForShare()) {
		isOverShare := func(h *holder) bool { return h.group != c.group && s.groups[h.group] > share }
		return []func(*holder) bool{isOutranked, isOverShare}
	}
	if s.holdTogether(missing, isOutranked) {
		return []func(*holder) bool{isOutranked}
	}
	// The claim must wait whoever is ended now, so small holders would lose their calls for nothing.
	isLargeAndOutranked := func(h *holder) bool { return h.held > idleBytes && isOutranked(h) }
	return []func(*holder) bool{isLargeAndOutranked}
}

// holdTogether reports whether the chosen holders have at least the amount between them.
func (s *shortage) holdTogether(amount int, isChosen func(*holder) bool) bool {
	for i := 0; i < len(s.holders) && amount > 0; i++ {
		if h := &s.holders[i]; isChosen(h) {
			amount -= h.held
		}
	}
	return amount <= 0
}

// stillLeaving returns how much the accounts that are ending have yet to free.
func (s *shortage) stillLeaving(resource Resource) (sum int) {
	s.leaving = slices.DeleteFunc(s.leaving, func(h holder) bool {
		h.account.mutex.Lock()
		defer h.account.mutex.Unlock()
		sum += h.account.held[resource]
		return h.account.held[resource] == 0
	})
	return sum
}

// groupsWith counts the groups that hold something, and one that wants to.
func (s *shortage) groupsWith(group string) int {
	if _, holds := s.groups[group]; holds {
		return len(s.groups)
	}
	return len(s.groups) + 1
}

// waitForShare is how long a claim lets others finish before it takes its share from them.
func (c *claim) waitForShare() time.Duration {
	if c.ordinary {
		return 2 * briefStall
	}
	return stallAfter + briefStall
}

// outranks reports whether a holder must give way to the claim, whatever their groups.
func (c *claim) outranks(h *holder, now time.Duration) bool {
	const muchLarger = 4
	isUrgent := c.ordinary && now-c.began >= briefStall
	switch {
	case !h.waiting, h.resting && !isUrgent:
		return false
	case isUrgent && h.held >= muchLarger*c.total && h.held > idleBytes:
		return true
	case isUrgent || h.inflated:
		return h.lag >= briefStall
	default:
		return h.lag >= stallAfter
	}
}

// markEnding returns nil if the account has moved on since the survey, and need not give way now.
func (h *holder) markEnding(resource Resource, now time.Duration, mustGiveWay func(*holder) bool) (evict func()) {
	a := h.account
	a.mutex.Lock()
	defer a.mutex.Unlock()
	*h = a.asHolder(resource, now)
	if !a.canEnd() || h.held == 0 || !mustGiveWay(h) {
		return nil
	}
	a.ending = true
	eviction := Eviction{Resource: resource, Group: a.group, HeldBytes: a.held[Memory], Stalled: h.lag}
	return func() { a.owner.Evict(eviction) }
}
