package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
	"github.com/mcpverdict/mcpverdict/service/internal/telemetry"
)

// Call is one exchange through one door. It keeps the profile that it began with.
type Call struct {
	engine  *Engine
	profile *Profile
	origin  telemetry.Origin
	// subject is kept from the request of a stream, for the records of its response.
	subject *telemetry.Subject
	// open means that the call counts among the streams.
	open bool
}

// Limits tell a door how much is worth reading.
func (c *Call) Limits() mcp.Limits { return c.profile.Request.Limits }

func (c *Call) missing() *finding.Finding {
	if c.origin.Missing {
		return finding.New(finding.Unavailable, "The gateway asked for the profile %s, which does not exist.", finding.Quote(c.origin.Profile))
	}
	return nil
}

// Open counts the call among the streams until Close, or says why there is no room for it.
func (c *Call) Open() *finding.Finding {
	if c.open = c.engine.streams.Take(1); !c.open {
		return finding.New(finding.Unavailable, "The service is overloaded: it has its limit of %d streams open.", c.engine.streams.Limit())
	}
	return nil
}

// OpenResponse is Open for a stream that has no request to refuse, and records the cause itself.
func (c *Call) OpenResponse() *finding.Finding {
	cause := c.missing()
	if cause == nil {
		cause = c.Open()
	}
	if cause != nil {
		c.Report(cause)
	}
	return cause
}

// Close undoes Open.
func (c *Call) Close() {
	if c.open {
		c.open = false
		c.engine.streams.Give(1)
	}
}

// Report records that a door has turned the exchange away by itself, even in shadow mode.
func (c *Call) Report(cause *finding.Finding) {
	origin := c.origin
	origin.Shadow = false
	c.engine.observer.Request(&origin, &request.Request{}, &request.Result{Mismatch: cause}, time.Now())
}

// Decision is the answer for one request. It is valid until Release.
type Decision struct {
	*request.Result
	// Profile is the name of the profile that was asked for.
	Profile string
	// Shadowed is the mismatch that a profile in shadow mode has let through.
	Shadowed *finding.Finding

	engine *Engine
	rules  request.Settings
	judge  request.Judge
}

// Judge decides a request.
func (c *Call) Judge(req *request.Request) *Decision { return c.decide(req, c.missing()) }

// Refuse answers a request that a door cannot have judged, for the cause given.
func (c *Call) Refuse(req *request.Request, cause *finding.Finding) *Decision {
	return c.decide(req, cause)
}

func (c *Call) decide(req *request.Request, obstacle *finding.Finding) *Decision {
	begun, live := time.Now(), c.profile.Live
	d := c.engine.decisions.Get().(*Decision)
	if d.Profile, d.rules = c.origin.Profile, c.profile.Request; live != nil {
		d.rules.Tools = live.Catalog()
		d.rules.ToolsPending = d.rules.Tools == nil
	}
	if obstacle == nil {
		d.Result = d.judge.Decide(&d.rules, req)
	} else {
		d.Result = d.judge.Refuse(&d.rules, req, obstacle)
	}
	if live != nil && (aboutParameter(d.Mismatch) || slices.ContainsFunc(d.Notes, aboutParameter)) {
		live.RequestRefresh()
	}
	if c.engine.observer.Request(&c.origin, req, d.Result, begun); c.open {
		c.subject = new(telemetry.SubjectOf(req, d.Result))
	}
	if c.profile.Shadow {
		d.shadow()
	}
	return d
}

// aboutParameter is true of the findings that a stale catalog can cause.
func aboutParameter(f *finding.Finding) bool {
	return f != nil && strings.HasPrefix(f.Header, header.ParamPrefix)
}

// shadow makes the decision one that changes nothing.
func (d *Decision) shadow() {
	if d.Shadowed, d.Edits = d.Mismatch, (header.Edits{}); d.Shadowed != nil {
		d.Result = &request.Result{Notes: append(d.Notes, d.Shadowed), Expectation: mcp.Expectation{Kind: mcp.PassThrough}}
	}
}

// Release gives the decision's memory back for reuse.
func (d *Decision) Release() {
	d.judge.Reset()
	d.Result, d.Shadowed, d.rules = nil, nil, request.Settings{}
	d.engine.decisions.Put(d)
}
