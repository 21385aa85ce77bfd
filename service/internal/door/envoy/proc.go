package envoy

import (
	"errors"
	"io"

	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

const profileMetadata = "x-mcpverdict-profile"

// The body modes in which traffic can be judged.
const (
	buffered = filterv3.ProcessingMode_BUFFERED
	streamed = filterv3.ProcessingMode_STREAMED
	duplex   = filterv3.ProcessingMode_FULL_DUPLEX_STREAMED
)

// Processor implements Envoy's ext_proc service.
type Processor struct {
	extprocv3.UnimplementedExternalProcessorServer
	Engine *engine.Engine
}

// process is one HTTP exchange.
type process struct {
	stream extprocv3.ExternalProcessor_ProcessServer
	call   *engine.Call
	budget *engine.Budget
	modes  *extprocv3.ProtocolConfiguration

	phase   phase
	request request.Request
	body    engine.Buffer
	// passed means that the request was let through. The phase does not show that,
	// since the gateway's own response can come first.
	passed bool
	// relaying means that the request was let through before its body had ended, as
	// only a profile that refuses nothing does.
	relaying bool
	// exchange starts as a stream that may carry no response, for the gateway's own
	// replies, which can come before any request has been judged.
	exchange mcp.Expectation

	guard *engine.Stream
	out   responseOutput
}

type phase uint8

const (
	beforeRequest phase = iota
	collecting
	judged
	responding
	// answered means that only the response's trailers can still come.
	answered
	over
)

// Process judges one request and guards its response. To Envoy an OK status means
// "go on without me", so it returns nil only when nothing is left to let through.
func (s *Processor) Process(stream extprocv3.ExternalProcessor_ProcessServer) error {
	p := &process{stream: stream, budget: s.Engine.Budget(), body: s.Engine.Buffer(), exchange: mcp.Expectation{Kind: mcp.Listen}}
	p.out = responseOutput{stream: stream, pending: s.Engine.Buffer()}
	defer p.release()

	var profile string
	if names := metadata.ValueFromIncomingContext(stream.Context(), profileMetadata); len(names) > 0 {
		profile = names[len(names)-1]
	}
	p.call = s.Engine.Call(stream.Context(), engine.DoorExtProc, profile)
	if cause := p.call.Open(); cause != nil {
		// Envoy takes a reply only to a message.
		if _, err := receive(stream); err != nil {
			return status.Error(codes.Unavailable, cause.Message)
		}
		return p.refuse(cause)
	}
	defer p.call.Close()
	for p.phase != over {
		message, err := receive(stream)
		switch turned, isTurned := errors.AsType[*engine.TurnedAway](err); {
		case isTurned && p.phase < responding:
			return p.refuse(turned.Cause)
		case errors.Is(err, io.EOF) && p.phase == answered:
			return nil
		case errors.Is(err, io.EOF):
			return status.Error(codes.Canceled, "the gateway ended the stream before the exchange was over")
		case err != nil:
			return err
		}
		if err := p.handle(&message); err != nil {
			return err
		}
	}
	return nil
}

func (p *process) release() {
	if p.guard != nil {
		p.guard.Stop()
	}
	p.body.Free()
	p.out.pending.Free()
}

func (p *process) handle(message *procMessage) error {
	if p.modes == nil {
		p.modes = message.modes
		if cause := unusable(p.modes); cause != nil {
			return p.refuse(cause)
		}
	}
	switch message.part {
	case requestHeaders:
		return p.onRequestHeaders(message)
	case requestBody:
		return p.onRequestBody(message)
	case requestTrailers:
		return p.onRequestTrailers()
	case responseHeaders:
		return p.onResponseHeaders(message)
	case responseBody:
		return p.onResponseBody(message)
	case responseTrailers:
		return p.onResponseTrailers()
	default:
		return nil
	}
}

// unusable returns why traffic cannot be judged in these modes, or nil.
func unusable(modes *extprocv3.ProtocolConfiguration) *finding.Finding {
	switch in, out := modes.GetRequestBodyMode(), modes.GetResponseBodyMode(); {
	case modes == nil:
		return finding.New(finding.Unavailable,
			"The gateway sent no protocol_config, so its request_body_mode and response_body_mode are unknown.")
	case in != buffered && in != duplex:
		return misconfigured("request_body_mode", in.String(), "BUFFERED or FULL_DUPLEX_STREAMED")
	case out != buffered && out != streamed && out != duplex:
		return misconfigured("response_body_mode", out.String(), "FULL_DUPLEX_STREAMED, STREAMED or BUFFERED")
	}
	return nil
}

func misconfigured(setting, is, want string) *finding.Finding {
	return finding.New(finding.Unavailable, "The gateway's ext_proc filter has %s %s, in which traffic cannot be judged; set it to %s.", setting, is, want)
}

func outOfOrder(part string) error {
	return status.Errorf(codes.InvalidArgument, "the gateway sent %s out of order", part)
}
