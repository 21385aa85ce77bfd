package engine

import (
	"context"

	"github.com/mcpverdict/mcpverdict/service/finding"
	"github.com/mcpverdict/mcpverdict/service/limits"
	"github.com/mcpverdict/mcpverdict/service/request"
)

// Call is one exchange through one door. It keeps the profile that it began with.
type Call struct {
	engine  *Engine
	ctx     context.Context
	door    Door
	name    string
	profile *Profile
	// missing means that no profile has the name, and that profile only lends its limits.
	missing bool
}

// Limits tell a door how much is worth reading.
func (c Call) Limits() limits.Limits { return c.profile.Request.Limits }

// Unavailable returns why nothing can be judged, or nil.
func (c Call) Unavailable() *finding.Finding {
	if c.missing {
		return finding.New(finding.Unavailable, "The gateway asked for the profile %s, which does not exist.", finding.Quote(c.name))
	}
	return nil
}

// Decision is the answer for one request. It is valid until Release.
type Decision struct {
	*request.Result
	// Profile is the name of the profile that was asked for.
	Profile string

	engine *Engine
	judge  request.Judge
}

// Judge decides a request.
func (c Call) Judge(req *request.Request) *Decision { return c.decide(req, c.Unavailable()) }

// Refuse answers a request that a door cannot have judged, for the cause given.
func (c Call) Refuse(req *request.Request, cause *finding.Finding) *Decision {
	return c.decide(req, cause)
}

func (c Call) decide(req *request.Request, obstacle *finding.Finding) *Decision {
	decision := c.engine.decisions.Get().(*Decision)
	if decision.Profile = c.name; obstacle == nil {
		decision.Result = decision.judge.Decide(&c.profile.Request, req)
	} else {
		decision.Result = decision.judge.Refuse(&c.profile.Request, req, obstacle)
	}
	return decision
}

// Release gives the decision's memory back for reuse.
func (d *Decision) Release() {
	d.judge.Release()
	d.Result = nil
	d.engine.decisions.Put(d)
}
