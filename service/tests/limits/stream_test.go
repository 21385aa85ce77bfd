package limits

import (
	"errors"
	"io"
	"net/http"
	"strings"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

// framing is a way to carry the answer to the request 7.
type framing struct {
	name, media   string
	before, after string
}

var (
	asBody   = framing{"JSON", "application/json", "", ""}
	asEvent  = framing{"SSE", "text/event-stream", "data: ", "\n\n"}
	asLine   = framing{"stdio", "", "", "\n"}
	framings = []framing{asBody, asEvent, asLine}
)

// guarded is a ValidateStream call. Released and err are for after violations has closed.
type guarded struct {
	service
	stream     pb.ValidationService_ValidateStreamClient
	violations chan string
	released   strings.Builder
	err        error
}

func (s service) openStream(open *pb.Open) pb.ValidationService_ValidateStreamClient {
	stream, err := pb.NewValidationServiceClient(s.connection).ValidateStream(s.context())
	s.must(err)
	_ = stream.Send(&pb.ValidateStreamRequest{Event: &pb.ValidateStreamRequest_Open{Open: open}}) // Recv says why it failed.
	return stream
}

func (s service) guard(f framing, id string, headers ...*pb.Header) *guarded {
	open := &pb.Open{Exchange: &pb.Exchange{Kind: pb.ExchangeKind_EXCHANGE_KIND_STDIO, Pending: []*pb.PendingRequest{{Id: id, Method: "tools/call"}}}}
	if f != asLine {
		open.Exchange.Kind, open.Status = pb.ExchangeKind_EXCHANGE_KIND_POST, http.StatusOK
		open.Headers = append([]*pb.Header{{Name: "content-type", Value: []byte(f.media)}}, headers...)
	}
	g := &guarded{service: s, stream: s.openStream(open), violations: make(chan string, 16)}
	go g.receive()
	return g
}

func (g *guarded) receive() {
	defer close(g.violations)
	for g.err == nil {
		var out *pb.ValidateStreamResponse
		out, g.err = g.stream.Recv()
		if g.released.Write(out.GetRelease()); out.GetViolation() != nil {
			g.violations <- out.GetViolation().GetReason().String() + ": " + out.GetViolation().GetMessage()
		}
	}
}

func (g *guarded) write(text string) {
	g.send(text, func(chunk []byte) *pb.ValidateStreamRequest {
		return &pb.ValidateStreamRequest{Event: &pb.ValidateStreamRequest_Chunk{Chunk: chunk}}
	})
}

func (g *guarded) writeAsClient(text string) {
	g.send(text, func(chunk []byte) *pb.ValidateStreamRequest {
		return &pb.ValidateStreamRequest{Event: &pb.ValidateStreamRequest_ClientChunk{ClientChunk: chunk}}
	})
}

func (g *guarded) send(text string, message func([]byte) *pb.ValidateStreamRequest) {
	for text != "" {
		chunk := text[:min(len(text), 256<<10)]
		text = text[len(chunk):]
		g.must(g.stream.Send(message([]byte(chunk))))
	}
}

// end returns all that was released, and the violations that were not yet taken.
func (g *guarded) end() (released, violations string) {
	g.must(g.stream.CloseSend())
	for violation := range g.violations {
		violations += violation + "\n"
	}
	if !errors.Is(g.err, io.EOF) {
		g.must(g.err)
	}
	return g.released.String(), violations
}

// wantOneError ends the stream, which must bring an error and nothing of the server's.
func (g *guarded) wantOneError() {
	g.t.Helper()
	if released, _ := g.end(); strings.Count(released, `"error"`) != 1 || strings.Contains(released, `"result"`) {
		g.t.Errorf("released %.500q, want one error", released)
	}
}

func (g *guarded) wantPassed(text string) {
	g.t.Helper()
	if released, violations := g.end(); released != text || violations != "" {
		g.t.Errorf("released %d bytes of %d, with the violations %q", len(released), len(text), violations)
	}
}
