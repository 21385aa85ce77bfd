package envoy

import (
	"strings"

	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/service/internal/grpcwire"
)

const (
	procNamespace   = "envoy.filters.http.ext_proc"
	procBodySetting = "request_body_mode"
)

func (p *process) requestIsDuplex() bool { return p.modes.GetRequestBodyMode() == duplex }

func (p *process) onRequestHeaders(in *procMessage) error {
	if p.phase != beforeRequest {
		return outOfOrder("request_headers")
	}
	p.phase = collecting
	p.request = request.Request{Method: pseudo(in.fields, ":method"), Path: pseudo(in.fields, ":path"), Headers: in.fields, BodySetting: procBodySetting, Claims: in.claims}
	switch {
	case in.last:
		return p.judge(requestHeadersReply)
	case p.request.DeclaredSize() > p.call.Limits().RequestBody:
		p.request.Cut = true
		return p.judge(requestHeadersReply)
	case p.requestIsDuplex():
		return nil // the reply would send the headers upstream
	default:
		return p.stream.Send(requestHeadersReply(nil))
	}
}

func (p *process) onRequestBody(in *procMessage) error {
	switch {
	case p.phase == beforeRequest:
		return p.refuse(misconfigured("request_header_mode", "SKIP", "SEND"))
	case p.relaying && p.requestIsDuplex():
		return p.sendRequestBody(in.body, in.last)
	case p.relaying:
		return p.stream.Send(requestBodyReply(nil))
	case p.phase != collecting:
		return outOfOrder("request_body")
	case !p.requestIsDuplex():
		p.request.Body = in.body
		return p.judge(requestBodyReply)
	case in.last && len(p.body.Bytes()) == 0:
		return p.judgeCollected(in.body, true)
	case !p.body.Append(in.body):
		return p.overflow(in)
	case in.last:
		return p.judgeCollected(p.body.Bytes(), true)
	case len(p.body.Bytes()) > p.call.Limits().RequestBody:
		p.request.Cut = true
		return p.judgeCollected(p.body.Bytes(), false)
	default:
		return nil
	}
}

func (p *process) onRequestTrailers() error {
	var err error
	switch {
	case p.phase == beforeRequest:
		return p.refuse(misconfigured("request_header_mode", "SKIP", "SEND"))
	case p.phase == collecting && p.requestIsDuplex():
		err = p.judgeCollected(p.body.Bytes(), false)
	case p.phase == collecting:
		// The headers have had their reply, and no body has come to carry the edits.
		p.request.Cut = true
		return p.judge(func(*extprocv3.CommonResponse) *extprocv3.ProcessingResponse { return requestTrailersReply() })
	case !p.passed:
		return outOfOrder("request_trailers")
	}
	if err != nil || p.phase == over {
		return err
	}
	return p.stream.Send(requestTrailersReply())
}

// overflow answers a request whose next chunk the budget cannot hold. A profile in
// shadow mode lets it through, and then what was collected goes first.
func (p *process) overflow(in *procMessage) error {
	defer p.body.Free()
	p.request.Cut = true
	if err := p.answer(p.call.Refuse(&p.request, engine.Overloaded()), requestHeadersReply); err != nil || p.phase == over {
		return err
	}
	if err := p.sendRequestBody(p.body.Bytes(), false); err != nil {
		return err
	}
	return p.sendRequestBody(in.body, in.last)
}

// judgeCollected is for full duplex, where Envoy has kept no copy of the body.
func (p *process) judgeCollected(body []byte, last bool) error {
	defer p.body.Free()
	p.request.Body = body
	if err := p.judge(requestHeadersReply); err != nil || p.phase == over {
		return err
	}
	return p.sendRequestBody(body, last)
}

func (p *process) sendRequestBody(body []byte, last bool) error {
	p.relaying = p.relaying && !last
	return sendDuplex(p.stream, toServer, body, last)
}

func (p *process) judge(reply replyForm) error {
	if cost := engine.ScanCost(p.request.Body); cost > 0 {
		if !p.budget.Admit(cost) {
			p.request.Body = nil
			return p.answer(p.call.Refuse(&p.request, engine.Overloaded()), reply)
		}
		defer p.budget.Give(cost)
	}
	return p.answer(p.call.Judge(&p.request), reply)
}

// refuse ends an exchange that cannot be judged at all. No profile lets that through,
// since there is no knowing how in an unknown mode, and no room in an overload.
func (p *process) refuse(cause *finding.Finding) error {
	p.call.Report(cause)
	p.phase = over
	reply := immediateReply(cause.Reply(), cause.Reason)
	// If the response's headers have left, the client sees only a reset, and the
	// gateway's access log is the one place left to name the setting.
	reply.GetImmediateResponse().Details += ":" + strings.ReplaceAll(cause.Message, " ", "_")
	return p.stream.Send(reply)
}

// answer sends a decision: the refusal, or the edits in the form given.
func (p *process) answer(decision *engine.Decision, reply replyForm) error {
	defer decision.Release()
	var out *extprocv3.ProcessingResponse
	if decision.Mismatch != nil {
		p.phase, out = over, immediateReply(decision.Reply, decision.Mismatch.Reason)
	} else {
		p.phase, p.passed, p.relaying, p.exchange = judged, true, p.request.Cut, decision.Expectation.Clone()
		mutation := headerMutation(decision.Edits)
		out = reply(&extprocv3.CommonResponse{HeaderMutation: mutation, ClearRouteCache: mutation != nil})
	}
	// A Struct is far cheaper to write out than to build and have encoded.
	metadata := grpcwire.NewWriter()
	start := metadata.Open(8) // dynamic_metadata
	encodeStruct(&metadata, procNamespace, func() { encodeRouting(&metadata, decision) })
	metadata.Close(start)
	out.ProtoReflect().SetUnknown([]byte(metadata))
	err := p.stream.Send(out)
	p.request = request.Request{}
	return err
}
