// Package engine is what every door calls: it finds the profile and applies its rules.
package engine

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpverdict/mcpverdict/service/internal/core/catalog"
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/message"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
	"github.com/mcpverdict/mcpverdict/service/internal/core/response"
	"github.com/mcpverdict/mcpverdict/service/internal/telemetry"
)

// DefaultProfile is the profile that an empty name selects.
const DefaultProfile = "default"

// Profile is a named set of rules. It never changes once the engine has it.
type Profile struct {
	Name string
	// Shadow means that findings are reported and traffic is left as it is.
	Shadow   bool
	Request  request.Settings
	Response response.Rules
	// Live takes the place of Request.Tools, unless it is nil.
	Live LiveCatalog
}

// LiveCatalog is a catalog that changes.
type LiveCatalog interface {
	// Catalog returns nil until there is one.
	Catalog() *catalog.Catalog
	// RequestRefresh says that it may be stale, and does not wait.
	RequestRefresh()
}

// NewProfile returns a profile with the default rules.
func NewProfile(name string) Profile {
	return Profile{Name: name, Request: request.Settings{Settings: message.Settings{Limits: mcp.DefaultLimits()}}, Response: response.Rules{Limits: mcp.DefaultLimits()}}
}

// Door names the way by which traffic came, for logs and metrics.
type Door string

// The doors.
const (
	DoorValidate       Door = "validate"
	DoorValidateStream Door = "validate_stream"
	DoorExtAuthz       Door = "ext_authz"
	DoorExtProc        Door = "ext_proc"
	DoorForwardAuth    Door = "forward_auth"
	DoorCheck          Door = "check"
)

// Options are the settings of the whole process. The zero value has the defaults.
type Options struct {
	// MaxHeld bounds the bytes of traffic in memory, and MaxStreams the open streams.
	MaxHeld, MaxStreams int
	Observer            *telemetry.Observer
}

// The defaults of Options.
const (
	DefaultMaxHeld    = 1 << 30
	DefaultMaxStreams = 16_384
)

// Engine judges traffic. It is safe for concurrent use.
type Engine struct {
	profiles atomic.Pointer[map[string]*Profile]
	// fallback lends its limits to a call whose profile does not exist.
	fallback        Profile
	budget, streams *Budget
	observer        *telemetry.Observer
	decisions       sync.Pool
}

// New returns an engine that has these profiles.
func New(options Options, profiles ...Profile) *Engine {
	e := &Engine{
		fallback: NewProfile(""),
		budget:   NewBudget(cmp.Or(options.MaxHeld, DefaultMaxHeld)),
		streams:  NewBudget(cmp.Or(options.MaxStreams, DefaultMaxStreams)),
		observer: options.Observer,
	}
	if e.observer == nil {
		e.observer = telemetry.Silent()
	}
	e.observer.Metrics.Gauge("held_bytes", "Bytes of traffic that are held in memory.", e.budget.Held)
	e.observer.Metrics.Gauge("held_bytes_limit", "The most bytes of traffic that may be held.", e.budget.Limit)
	e.observer.Metrics.Gauge("open_streams", "ValidateStream and ext_proc calls under way.", e.streams.Held)
	e.observer.Metrics.Gauge("open_streams_limit", "The most streams that may be under way.", e.streams.Limit)
	e.decisions.New = func() any { return &Decision{engine: e} }
	e.SetProfiles(profiles)
	return e
}

// SetProfiles replaces every profile at once. Calls under way keep the one that they have.
func (e *Engine) SetProfiles(profiles []Profile) {
	byName := make(map[string]*Profile, len(profiles))
	for _, profile := range profiles {
		byName[profile.Name] = &profile
	}
	e.profiles.Store(&byName)
}

// Budget returns the memory that all traffic shares.
func (e *Engine) Budget() *Budget { return e.budget }

// Call begins one exchange under the named profile.
func (e *Engine) Call(ctx context.Context, door Door, name string) *Call {
	name = cmp.Or(name, DefaultProfile)
	profile, exists := (*e.profiles.Load())[name]
	// The name is kept in metrics, and the caller's may point into its message.
	if exists {
		name = profile.Name
	} else {
		profile, name = &e.fallback, strings.Clone(name)
	}
	return &Call{engine: e, profile: profile, origin: telemetry.Origin{
		Context: ctx, Door: string(door), Profile: name, Missing: !exists, Shadow: profile.Shadow,
	}}
}

// Unread answers a request that was turned away before its profile was known.
func (e *Engine) Unread(ctx context.Context, door Door, cause *finding.Finding) *Decision {
	call := &Call{engine: e, profile: &e.fallback, origin: telemetry.Origin{Context: ctx, Door: string(door), Missing: true}}
	return call.Refuse(&request.Request{}, cause)
}
