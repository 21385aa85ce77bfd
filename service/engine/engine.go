// Package engine is what every door calls: it finds the profile and applies its rules.
package engine

import (
	"cmp"
	"sync"

	"github.com/mcpverdict/mcpverdict/service/finding"
	"github.com/mcpverdict/mcpverdict/service/request"
)

// DefaultProfile is the profile that an empty name selects.
const DefaultProfile = "default"

// Engine judges traffic. It is safe for concurrent use.
type Engine struct {
	rules     *request.Rules
	decisions sync.Pool
}

// New returns an engine whose one profile, the default, has these rules.
func New(rules *request.Rules) *Engine {
	engine := &Engine{rules: rules}
	engine.decisions.New = func() any { return &Decision{engine: engine} }
	return engine
}

// Decision is the answer for one request. It is valid until Release.
type Decision struct {
	*request.Result
	// Profile is the name of the profile that was asked for.
	Profile string

	engine *Engine
	judge  request.Judge
}

// Judge decides a request under the named profile.
func (e *Engine) Judge(profile string, req *request.Request) *Decision {
	decision := e.decisions.Get().(*Decision)
	decision.Profile = cmp.Or(profile, DefaultProfile)
	if decision.Profile == DefaultProfile {
		decision.Result = decision.judge.Decide(e.rules, req)
	} else {
		decision.Result = decision.judge.Refuse(e.rules, req,
			finding.New(finding.Unavailable, "The gateway asked for the profile %s, which does not exist.", finding.Quote(profile)))
	}
	return decision
}

// Release gives the decision's memory back for reuse.
func (d *Decision) Release() {
	d.judge.Release()
	d.Result = nil
	d.engine.decisions.Put(d)
}
