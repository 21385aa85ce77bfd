package toolsource

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/catalog"
)

const (
	// minRequestGap is the least time between two fetches that traffic has asked for.
	minRequestGap = 5 * time.Second
	// A failed fetch is tried again after minRetryDelay, then twice as late, up to maxRetryDelay.
	minRetryDelay, maxRetryDelay = 250 * time.Millisecond, 10 * time.Second
)

// Source is a catalog that refreshes itself.
type Source struct {
	Endpoint        *Endpoint
	current         atomic.Pointer[catalog.Catalog]
	refreshRequests chan struct{}
	stop            context.CancelFunc
	// reporting keeps a report from coming after Stop.
	reporting sync.Mutex
}

// Start begins to fetch in the background, and tells report of each attempt. Until
// one succeeds the catalog is initial, which may be nil.
func Start(ctx context.Context, endpoint *Endpoint, initial *catalog.Catalog, log *slog.Logger, report func(*catalog.Catalog, error)) *Source {
	ctx, stop := context.WithCancel(ctx)
	s := &Source{Endpoint: endpoint, refreshRequests: make(chan struct{}, 1), stop: stop}
	s.current.Store(initial)
	go s.run(ctx, log, report)
	return s
}

// Stop ends the refreshing and the reports. The last catalog stays.
func (s *Source) Stop() {
	s.reporting.Lock()
	defer s.reporting.Unlock()
	s.stop()
}

// Catalog returns the last good catalog, or nil before the first.
func (s *Source) Catalog() *catalog.Catalog { return s.current.Load() }

// RequestRefresh says that the catalog may be stale. It never waits.
func (s *Source) RequestRefresh() {
	select {
	case s.refreshRequests <- struct{}{}:
	default:
	}
}

func (s *Source) run(ctx context.Context, log *slog.Logger, report func(*catalog.Catalog, error)) {
	due := time.NewTimer(0)
	gapOver := time.NewTimer(0)
	var refreshRequests chan struct{} // It is nil until the gap is over, so requests wait.
	retry := minRetryDelay
	for {
		select {
		case <-ctx.Done():
			return
		case <-gapOver.C:
			refreshRequests = s.refreshRequests
			continue
		case <-refreshRequests:
			refreshRequests = nil
			gapOver.Reset(minRequestGap)
		case <-due.C:
		}
		tools, err := s.Endpoint.Fetch(ctx, log)
		if ctx.Err() != nil {
			return
		}
		wait := s.Endpoint.Refresh
		if err == nil {
			s.current.Store(tools)
			retry = minRetryDelay
		} else {
			log.Error("cannot fetch the tool catalog", "error", err)
			wait = min(wait, retry)
			retry = min(2*retry, maxRetryDelay)
		}
		s.reporting.Lock()
		if ctx.Err() == nil {
			report(tools, err)
		}
		s.reporting.Unlock()
		due.Reset(wait)
	}
}
