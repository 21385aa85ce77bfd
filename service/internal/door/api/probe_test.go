package api_test

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

var caughtUp = &message{Event: &pb.ValidateStreamRequest_CaughtUp{CaughtUp: &pb.Probe{}}}

func answersProbes(opening *pb.Open) { opening.AnswersProbes = true }

func wantProbe(t *testing.T, stream conversation) {
	t.Helper()
	if event := next(t, stream); event.GetProbe() == nil {
		t.Fatalf("got %v, want a probe", event)
	}
}

// probed returns a stream that holds an answer whose probe has been left unanswered for an hour.
func probed(t *testing.T, d *door) conversation {
	t.Helper()
	stream := d.call(t.Context(), open(answersProbes), chunk(answer))
	next(t, stream)
	wantProbe(t, stream)
	time.Sleep(time.Hour)
	return stream
}

func TestALateCallerCannotUseUpTheWindow(t *testing.T) {
	for name, late := range map[string][]*message{
		"a second answer":      {chunk(answer), caughtUp},
		"behind another frame": {chunk(progress), chunk(answer), caughtUp},
		"partly sent":          {chunk(answer[:20]), caughtUp, chunk(answer[20:])},
	} {
		t.Run(name, func(t *testing.T) {
			withDoor(t, func(t *testing.T, d *door) {
				stream := probed(t, d)
				send(stream, late...)
				_ = stream.CloseSend()
				if got, err := drain(stream); err != nil || strings.Contains(got, "done") || !strings.Contains(got, "DUPLICATE_RESPONSE") {
					t.Errorf("got %q (%v), want only the error", got, err)
				}
			})
		})
	}
}

func TestCatchingUpEndsOnlyTheWindowsThatWereDue(t *testing.T) {
	withDoor(t, func(t *testing.T, d *door) {
		other := strings.Replace(answer, `"id":7`, `"id":8`, 1)
		stream := d.call(t.Context(), open(answersProbes, func(opening *pb.Open) {
			opening.Exchange.Pending = append(opening.Exchange.Pending, &pb.PendingRequest{Id: "8"})
		}), chunk(answer))
		next(t, stream)
		wantProbe(t, stream)
		time.Sleep(time.Hour)
		send(stream, chunk(other), caughtUp)
		sent := time.Now()
		if got := string(next(t, stream).GetRelease()); got != answer || time.Since(sent) != 0 {
			t.Errorf("got %q after %v, want the first answer at once", got, time.Since(sent))
		}
		wantProbe(t, stream)
		send(stream, caughtUp)
		if got := string(next(t, stream).GetRelease()); got != other || time.Since(sent) != 100*time.Millisecond {
			t.Errorf("got %q after %v, want the other answer after a whole window", got, time.Since(sent))
		}
		_ = stream.CloseSend()
		_, _ = drain(stream)
	})
}

func TestCatchingUpNeedsAProbe(t *testing.T) {
	withDoor(t, func(t *testing.T, d *door) {
		for _, first := range []*message{open(), open(answersProbes)} {
			if _, err := drain(d.call(t.Context(), first, caughtUp)); status.Code(err) != codes.InvalidArgument {
				t.Errorf("got %v, want INVALID_ARGUMENT", err)
			}
		}
	})
}
