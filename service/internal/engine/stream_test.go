package engine_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/response"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/tests/workload"
)

var answer = workload.Event(workload.Result("7", "done"))

// releaser is an output that takes only the released bytes.
type releaser func(data []byte) error

func (r releaser) Release(data []byte) error      { return r(data) }
func (releaser) Violation(*finding.Finding) error { return nil }
func (releaser) Note(*finding.Finding) error      { return nil }
func (releaser) Pause(_, _ bool) error            { return nil }

// begin returns a stream on the test's fake clock that has been sent events.
func begin(t *testing.T, events string, out releaser) *engine.Stream {
	t.Helper()
	judge := engine.New(engine.Options{}, engine.NewProfile(engine.DefaultProfile))
	stream := judge.Call(t.Context(), engine.DoorValidateStream, "").Guard(response.Start{
		Expectation: mcp.Expectation{Pending: []mcp.Pending{{ID: "7"}}},
		Headers:     []header.Field{{Name: header.ContentType, Value: header.EventStream}},
	}, nil, out)
	t.Cleanup(func() {
		if stream.Stop(); judge.Budget().Held() != 0 {
			t.Errorf("%d bytes are held after Stop", judge.Budget().Held())
		}
	})
	if err := errors.Join(stream.Begin(), stream.Write([]byte(events))); err != nil {
		t.Fatal(err)
	}
	return stream
}

func TestSlowClientDoesNotUseUpTheSettleWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delay := time.Second
		stream := begin(t, workload.Event(workload.Progress)+answer, func([]byte) error {
			time.Sleep(delay)
			delay = 0
			return nil
		})
		time.Sleep(99 * time.Millisecond)
		if summary, err := stream.Close([]byte(answer)); err != nil || summary != (response.Summary{Violations: 1, Failed: 1}) {
			t.Errorf("want the duplicate to fail the request, got %+v, %v", summary, err)
		}
	})
}

func TestFailureOnTheTimerReachesTheNextCall(t *testing.T) {
	for _, out := range []releaser{
		func([]byte) error { return errors.New("broken output") },
		func([]byte) error { panic("broken output") },
	} {
		synctest.Test(t, func(t *testing.T) {
			stream := begin(t, answer, out)
			time.Sleep(time.Second)
			if _, err := stream.Close(nil); err == nil || !strings.Contains(err.Error(), "broken output") {
				t.Errorf("want the output's failure, got %v", err)
			}
		})
	}
}

func TestNothingIsReleasedAfterStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		begin(t, answer, func(data []byte) error {
			t.Errorf("%q was released", data)
			return nil
		}).Stop()
		time.Sleep(time.Second)
	})
}
