package auth

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// A token that no key signed has the set read again, in case its key is new. Reads that do not
// help are misses. At most maxMisses fall in one window, and only one for each key id.
const (
	maxMisses      = 3
	urlMissWindow  = 10 * time.Second
	fileMissWindow = 50 * time.Millisecond
)

// retryDelay is the longest wait after a failed read.
const retryDelay = 5 * time.Second

// Source keeps the last good key set of a location. It is safe for concurrent use.
type Source struct {
	location Location
	report   func(error)
	keys     atomic.Pointer[KeySet]
	// running ends with Stop. A read belongs to it and not to a caller, since others wait for the result.
	running context.Context
	stop    context.CancelFunc

	// turn is a lock that a caller can stop waiting for. It guards the fields after it.
	turn     chan struct{}
	lastRead time.Time
	digest   [sha256.Size]byte
	failure  error
	misses   []miss
}

type miss struct {
	keyID string
	at    time.Time
}

// StartSource follows a location until ctx ends or Stop is called. first may be nil. report is
// given nil for each new set and each recovery, and the error of each new failure.
func StartSource(ctx context.Context, location Location, first *KeySet, report func(error)) *Source {
	s := &Source{location: location, report: report, turn: make(chan struct{}, 1)}
	s.keys.Store(first)
	s.running, s.stop = context.WithCancel(ctx)
	go s.follow()
	return s
}

// Keys returns the last good set, or nil.
func (s *Source) Keys() *KeySet { return s.keys.Load() }

// Stop ends the reading. The last keys stay in use.
func (s *Source) Stop() { s.stop() }

func (s *Source) follow() {
	for {
		delay := s.location.Refresh
		if s.Refresh() != nil {
			delay = min(delay, retryDelay)
		}
		select {
		case <-s.running.Done():
			return
		case <-time.After(delay):
		}
	}
}

// Refresh reads the location now.
func (s *Source) Refresh() error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.read()
	return s.failure
}

// read needs the turn.
func (s *Source) read() {
	s.lastRead = time.Now()
	isNew, err := s.replaceKeys()
	isSameOutcome := (err == nil) == (s.failure == nil) && (err == nil || err.Error() == s.failure.Error())
	s.failure = err
	if (isNew || !isSameOutcome) && s.running.Err() == nil {
		s.report(err)
	}
}

// replaceKeys keeps a set that is unchanged, so that the tokens that it verified stay cached.
func (s *Source) replaceKeys() (isNew bool, err error) {
	data, err := s.location.read(s.running)
	digest := sha256.Sum256(data)
	if err != nil || digest == s.digest {
		return false, err
	}
	keys, err := ParseKeySet(data)
	if err != nil {
		return false, err
	}
	s.digest = digest
	s.keys.Store(keys)
	return true, nil
}

// signerOf returns the set that has the token's key, or nil. It waits for at most two reads,
// which it shares with every other caller that waits.
func (s *Source) signerOf(ctx context.Context, token *jose.JSONWebSignature) *KeySet {
	tried := s.keys.Load()
	if tried.signed(token) {
		return tried
	}
	arrived := time.Now()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil
	}
	if keys := s.keys.Load(); keys != tried && keys.signed(token) {
		return keys
	}
	keyID := token.Signatures[0].Header.KeyID
	if s.lastRead.After(arrived) || !s.mayMiss(keyID) {
		return nil
	}
	s.read()
	if keys := s.keys.Load(); keys != tried && keys.signed(token) {
		return keys
	}
	s.misses = append(s.misses, miss{keyID, time.Now()})
	return nil
}

// mayMiss needs the turn.
func (s *Source) mayMiss(keyID string) bool {
	window := urlMissWindow
	if s.location.File != "" {
		window = fileMissWindow
	}
	s.misses = slices.DeleteFunc(s.misses, func(m miss) bool { return time.Since(m.at) > window })
	return len(s.misses) < maxMisses && !slices.ContainsFunc(s.misses, func(m miss) bool { return m.keyID == keyID })
}
