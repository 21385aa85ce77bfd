package limits

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
	"github.com/mcpverdict/mcpverdict/tests/harness"
)

const million = 1_000_000

// eachReading tests the doors as they read a message in place, and as they decode it.
func eachReading(t *testing.T, capInMebibytes int, p post, want func(*testing.T, answer), flags ...string) {
	t.Helper()
	for _, reading := range []string{"in place", "decoded"} {
		p.unusual = reading == "decoded"
		t.Run(reading, func(t *testing.T) {
			each(t, grpcDoors, capInMebibytes, func(t *testing.T, send func(post) answer) { want(t, send(p)) }, flags...)
		})
	}
}

func TestAMillionHeaderLines(t *testing.T) {
	eachReading(t, 384, post{body: ping, lines: million, name: "a"}, func(t *testing.T, got answer) {
		got.want(t, http.StatusRequestEntityTooLarge, over(million, lineLimit)...)
	})
	t.Run("forward_auth", func(t *testing.T) {
		s := serve(t, 128)
		unfinished, _, _ := strings.Cut(post{lines: million}.overHTTP().Wire(s.HTTP), "\r\n\r\n")
		s.sendPart(unfinished).want(t, http.StatusRequestHeaderFieldsTooLarge)
		// These fit in the 1 MiB that the HTTP port reads.
		s.forwardAuth(post{body: ping, lines: 250_000}).want(t, http.StatusRequestEntityTooLarge, over(250_000, lineLimit)...)
	})
}

func TestTinyPartsAreNotDecodedWithoutRoom(t *testing.T) {
	empties := &structpb.ListValue{Values: slices.Repeat([]*structpb.Value{{}}, million)}
	claims := &structpb.Struct{Fields: map[string]*structpb.Value{"claims": structpb.NewListValue(empties)}}
	for name, p := range map[string]post{"header lines": {body: ping, lines: million}, "claims": {body: ping, claims: claims}} {
		t.Run(name, func(t *testing.T) {
			eachReading(t, 64, p, func(t *testing.T, got answer) {
				got.want(t, http.StatusServiceUnavailable, "overloaded")
			}, "--max-held-bytes=64MiB")
		})
	}
	t.Run("validate_stream", func(t *testing.T) {
		stream := serve(t, 64, "--max-held-bytes=64MiB").openStream(&pb.Open{Headers: slices.Repeat([]*pb.Header{{}}, million)})
		if _, err := stream.Recv(); err == nil || !strings.Contains(err.Error(), "overloaded") {
			t.Errorf("got %v", err)
		}
	})
}

func TestTooManyPartsForAnyProfile(t *testing.T) {
	each(t, grpcDoors, 64, func(t *testing.T, send func(post) answer) {
		send(post{body: ping, lines: 2*million + 1}).want(t, http.StatusRequestEntityTooLarge, "parts", "over the limit of 2000000")
	})
}

func TestHeadersAreOnLoanWhileTheBodyIsAwaited(t *testing.T) {
	// A line's name and value take this much even if both are empty.
	const leastPerLine = 32
	p := post{body: ping, lines: lineLimit, name: "a"}
	awaitLoan := func(s service) {
		s.Await("the headers to be on loan", func() bool { return s.Metric(held) >= leastPerLine*lineLimit })
	}
	t.Run("ext_proc", func(t *testing.T) {
		s := serve(t, 64)
		call := s.beginProcess(p)
		awaitLoan(s)
		call.finish(ping, true).want(t, http.StatusOK)
	})
	t.Run("forward_auth", func(t *testing.T) {
		s := serve(t, 64)
		connection := harness.Dial(t, s.HTTP)
		_, err := io.WriteString(connection, strings.TrimSuffix(p.overHTTP().Wire(s.HTTP), ping))
		s.must(err)
		awaitLoan(s)
	})
}

func TestOneHeaderLineWithMillionsOfElements(t *testing.T) {
	parameters := strings.NewReplacer(`{"`, ";", `":0,"`, "=0;", `":0}`, "=0").Replace(object(million, short))
	for _, test := range []struct {
		name, value string
		status      int
	}{
		{"content-encoding", strings.Repeat("a,", 4*million), http.StatusUnsupportedMediaType},
		{"content-type", "text/plain" + parameters, http.StatusUnsupportedMediaType},
		{"mcp-protocol-version", strings.Repeat("a,b,", 2*million), http.StatusBadRequest},
	} {
		t.Run(test.name, func(t *testing.T) {
			serve(t, 96).validate(post{body: ping, lines: 1, name: test.name, value: test.value}).want(t, test.status)
		})
	}
}
