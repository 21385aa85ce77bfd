// Package engine is what every door calls: it finds the profile and applies its rules.
package engine

import (
	"cmp"
	"context"
	"sync"

	"github.com/mcpverdict/mcpverdict/service/request"
	"github.com/mcpverdict/mcpverdict/service/response"
)

// DefaultProfile is the profile that an empty name selects.
const DefaultProfile = "default"

// Profile is a named set of rules. It never changes.
type Profile struct {
	Name     string
	Request  request.Rules
	Response response.Rules
}

// Door names the way by which traffic came, for logs and metrics.
type Door string

// The doors.
const (
	DoorValidate       Door = "validate"
	DoorValidateStream Door = "validate_stream"
	DoorExtAuthz       Door = "ext_authz"
	DoorExtProc        Door = "ext_proc"
	DoorCheck          Door = "check"
)

// Engine judges traffic. It is safe for concurrent use.
type Engine struct {
	profile   *Profile
	budget    *Budget
	decisions sync.Pool
}

// New returns an engine whose one profile, the default, has these rules.
func New(rules *request.Rules) *Engine {
	engine := &Engine{
		profile: &Profile{Name: DefaultProfile, Request: *rules, Response: response.Rules{Limits: rules.Limits}},
		budget:  NewBudget(1 << 30),
	}
	engine.decisions.New = func() any { return &Decision{engine: engine} }
	return engine
}

// Budget returns the memory that all traffic shares.
func (e *Engine) Budget() *Budget { return e.budget }

// Call begins one exchange under the named profile.
func (e *Engine) Call(ctx context.Context, door Door, profile string) Call {
	name := cmp.Or(profile, DefaultProfile)
	return Call{engine: e, ctx: ctx, door: door, name: name, profile: e.profile, missing: name != DefaultProfile}
}
