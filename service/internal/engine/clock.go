package engine

import "time"

// Clock is the engine's only source of time.
type Clock interface {
	Now() time.Time
	// AfterFunc calls due on a goroutine of its own once the delay has passed.
	AfterFunc(delay time.Duration, due func()) Timer
}

// Timer is a call that a Clock has yet to make. Its methods are those of time.Timer.
type Timer interface {
	Reset(delay time.Duration) bool
	Stop() bool
}

type systemClock struct{}

func (systemClock) Now() time.Time { return time.Now() }

func (systemClock) AfterFunc(delay time.Duration, due func()) Timer {
	return time.AfterFunc(delay, due)
}
