package budget

import "time"

// State is a set of facts about what an exchange is waiting for.
type State uint16

// An exchange that is neither Working nor waiting for room is waiting for its peer.
const (
	// Opening means that the peer has yet to say what it wants.
	Opening State = 1 << iota
	// Uploading means that the rest of a request's body is owed.
	Uploading
	// Gathering means that the gateway collects the body, and sends nothing until it has all.
	Gathering
	// Reading means that the rest of a gateway's message is owed.
	Reading
	// MidFrame means that the rest of a frame is owed. The guard keeps its deadline.
	MidFrame
	// Lingering means that a response has had its answers, and only its end is owed.
	Lingering
	// Sending means that the peer has yet to take our output.
	Sending
	// Working means that the service is the one at work, unless it is Sending.
	Working
	queued

	inputDue = Opening | Uploading | Reading
	owed     = inputDue | Gathering | MidFrame | Lingering | Sending
)

const (
	// MaxSilence is how long a peer may send nothing of what it owes.
	MaxSilence = 30 * time.Second
	// MaxUpload is how long it may take over all of it.
	MaxUpload = 10 * time.Minute

	// idleBytes is the most that an idle stream keeps between frames.
	idleBytes = 8 << 10
	// turnover is the time in which an exchange must move as many bytes as it holds, or else lag.
	turnover = time.Minute
	// maxCarriedLag is the most lag that is left after any progress, so that a long pause is soon made up for.
	maxCarriedLag = 2 * time.Second
	sweepInterval = time.Second
)

// pace is how well an exchange's peer keeps up. Its clocks run only while we wait for the peer.
type pace struct {
	state   State
	updated time.Duration
	// lag is the waiting that progress has not made up for, so a drip does not hide a stall.
	lag time.Duration
	// silence and upload are the waiting for owed input: since its last bytes, and in all.
	silence, upload time.Duration
	moved           int
	queuedFor       time.Duration
}

func (s State) waitsForPeer() bool { return s&queued == 0 && (s&Working == 0 || s&Sending != 0) }

// advance brings the account's clocks up to now. The mutex is held.
func (a *Account) advance(now time.Duration) {
	p := &a.pace
	elapsed := max(now-p.updated, 0)
	p.updated += elapsed
	if !p.state.waitsForPeer() {
		return
	}
	p.lag += elapsed
	if p.state&owed == 0 && a.held[Memory] <= idleBytes {
		p.lag = 0
	}
	switch {
	case p.state&(inputDue|Gathering) == 0:
		p.silence, p.upload = 0, 0
	case p.state&inputDue == 0:
		p.upload += elapsed
	default:
		p.upload += elapsed
		p.silence += elapsed
	}
}

// Change adds some facts to the account's state, and takes others away.
func (a *Account) Change(enter, leave State) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.change(enter, leave)
}

func (a *Account) change(enter, leave State) {
	if state := a.pace.state&^leave | enter; state != a.pace.state {
		a.advance(a.pool.now())
		a.pace.state = state
	}
}

// Progress says that the peer has sent or taken size bytes.
func (a *Account) Progress(size int) {
	if size == 0 {
		return
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.advance(a.pool.now())
	credit := turnover * time.Duration(min(size, 64<<20)) / time.Duration(max(a.held[Memory], 1))
	a.pace.lag = max(min(a.pace.lag, maxCarriedLag)-credit, 0)
	a.pace.silence = 0
	a.pace.moved += size
}

// planSweep keeps one timer for the whole pool, so that no call pays for its own.
func (p *Pool) planSweep() {
	if !p.sweeping.Load() && p.sweeping.CompareAndSwap(false, true) {
		time.AfterFunc(sweepInterval, p.sweep)
	}
}

// sweep ends the accounts whose peers are late.
func (p *Pool) sweep() {
	p.sweeping.Store(false)
	now, anyOpen := p.now(), false
	var late []Owner
	p.each(func(a *Account) {
		anyOpen = true
		a.advance(now)
		if a.canEnd() && (a.pace.silence >= MaxSilence || a.pace.upload >= MaxUpload) {
			a.ending = true
			late = append(late, a.owner)
		}
	})
	for _, owner := range late {
		owner.Expire()
	}
	if anyOpen {
		p.planSweep()
	}
}

func (a *Account) canEnd() bool { return a.owner != nil && !a.ending && !a.closed }
