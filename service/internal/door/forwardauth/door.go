// Package forwardauth is the door for gateways that ask over plain HTTP.
package forwardauth

import (
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

// Door judges the request that a gateway has copied to it.
type Door struct {
	Engine *engine.Engine
	Log    *slog.Logger
}

// Register adds the door's paths to mux, for every HTTP method.
func (d *Door) Register(mux *http.ServeMux) {
	mux.HandleFunc("/v1/forward-auth", d.serve)
	mux.HandleFunc("/v1/forward-auth/{profile}", d.serve)
}

func (d *Door) serve(w http.ResponseWriter, r *http.Request) {
	in := newUpload(w, r)
	reply := d.answer(r, in)
	if !in.whole {
		w.Header().Set("Connection", "close")
		defer in.discard()
	}
	send(w, reply)
}

// answer writes nothing, so that a panic cannot leave half a pass behind.
func (d *Door) answer(r *http.Request, in *upload) (reply finding.Reply) {
	defer func() {
		if cause := recover(); cause != nil {
			d.Log.Error("panic", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			reply = finding.New(finding.Unavailable, "The request could not be judged.").Reply()
		}
	}()
	call, budget := d.Engine.Call(r.Context(), engine.DoorForwardAuth, r.PathValue("profile")), d.Engine.Budget()
	// The headers are in memory already, and would stay there while a slow body arrives.
	headerCost := engine.PartsCost(countLines(r.Header))
	if !budget.Admit(headerCost) {
		return overloaded(call)
	}
	defer budget.Give(headerCost)
	body := d.Engine.Buffer()
	defer body.Free()
	if !in.read(&body, call.Limits().RequestBody, budget) {
		return overloaded(call)
	}
	cost := engine.ScanCost(body.Bytes())
	if !budget.Admit(cost) {
		return overloaded(call)
	}
	defer budget.Give(cost)

	req, obstacle := requestFrom(r)
	req.Body, req.Cut = body.Bytes(), !in.whole
	var decision *engine.Decision
	if obstacle == nil {
		decision = call.Judge(req)
	} else {
		decision = call.Refuse(req, obstacle)
	}
	defer decision.Release()
	if decision.Mismatch != nil {
		return decision.Reply
	}
	return pass(req.Headers, decision.Edits)
}

func overloaded(call *engine.Call) finding.Reply {
	cause := engine.Overloaded()
	call.Report(cause)
	return cause.Reply()
}
