// Package telemetry shows what the service does, in logs, metrics and traces. None of
// them gets a body, an argument's value or a credential.
package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
	"github.com/mcpverdict/mcpverdict/service/internal/core/response"
)

// Decisions says which decisions are logged.
type Decisions string

// The choices.
const (
	LogNone     Decisions = "none"
	LogRefusals Decisions = "refusals"
	LogAll      Decisions = "all"
)

// Observer is told of every decision. It is safe for concurrent use.
type Observer struct {
	Log       *slog.Logger
	Decisions Decisions
	Metrics   *Metrics
	// Tracing may be nil.
	Tracing *Tracing
}

// Silent returns an observer that shows nothing.
func Silent() *Observer {
	return &Observer{Log: slog.New(slog.DiscardHandler), Decisions: LogNone, Metrics: NewMetrics()}
}

// Origin says how an exchange came.
type Origin struct {
	Context       context.Context
	Door, Profile string
	// Missing means that no profile has that name, and Shadow that it changes nothing.
	Missing, Shadow bool
}

// label keeps a name that a caller made up from becoming a series.
func (o *Origin) label() string {
	if o.Missing {
		return "(unknown)"
	}
	return o.Profile
}

// outcome is the word for a finding that would stop traffic.
func (o *Origin) outcome(enforced string) string {
	if o.Shadow {
		return "shadow"
	}
	return enforced
}

// Request records the decision on a request, which was begun at a time.
func (o *Observer) Request(origin *Origin, req *request.Request, result *request.Result, begun time.Time) {
	outcome, reason := "pass", ""
	if result.Mismatch != nil {
		outcome, reason = origin.outcome("refuse"), result.Mismatch.Reason.String()
	}
	o.Metrics.requests.WithLabelValues(origin.label(), origin.Door, outcome, reason).Inc()
	o.Metrics.duration.WithLabelValues(origin.Door).Observe(time.Since(begun).Seconds())
	for _, note := range result.Notes {
		o.countNote(origin, note)
	}
	logged := o.Decisions == LogAll || o.Decisions == LogRefusals && result.Mismatch != nil
	if !logged && o.Tracing == nil {
		return
	}
	subject := SubjectOf(req, result)
	span := o.Tracing.start(origin, &subject, "mcpverdict.request", begun)
	span.SetAttributes(attribute.String("mcpverdict.outcome", outcome), attribute.String("mcpverdict.reason", reason))
	span.End()
	if logged {
		o.write("request", origin, &subject, span, outcome, result.Mismatch)
	}
}

func (o *Observer) countNote(origin *Origin, note *finding.Finding) {
	o.Metrics.notes.WithLabelValues(origin.label(), origin.Door, note.Reason.String()).Inc()
}

// Response follows one response.
type Response struct {
	observer *Observer
	origin   *Origin
	subject  *Subject
	span     trace.Span
	logged   int
}

// maxLogged keeps one endless stream from filling the log. The metric counts on.
const maxLogged = 10

// Response begins to follow a response. Call End on the result.
func (o *Observer) Response(origin *Origin, subject *Subject) Response {
	r := Response{observer: o, origin: origin, subject: subject}
	if o.Tracing != nil {
		r.span = o.Tracing.start(origin, subject, "mcpverdict.response", time.Now())
	}
	return r
}

// Violation records a broken rule.
func (r *Response) Violation(violation *finding.Finding) {
	o, outcome := r.observer, r.origin.outcome("violation")
	o.Metrics.violations.WithLabelValues(r.origin.label(), r.origin.Door, outcome, violation.Reason.String()).Inc()
	if r.logged++; r.logged > maxLogged {
		return
	}
	if r.span != nil {
		r.span.SetAttributes(attribute.String("mcpverdict.reason", violation.Reason.String()))
	}
	if o.Decisions != LogNone {
		subject := *r.subject
		subject.id = cmp.Or(clip(violation.ID), subject.id)
		o.write("response", r.origin, &subject, r.span, outcome, violation)
	}
}

// Note records something irregular.
func (r *Response) Note(note *finding.Finding) { r.observer.countNote(r.origin, note) }

// End records the end of the response, or that the client left.
func (r *Response) End(summary response.Summary) {
	o, outcome := r.observer, "pass"
	if r.logged > 0 {
		outcome = r.origin.outcome("violation")
	}
	o.Metrics.responses.WithLabelValues(r.origin.label(), r.origin.Door, outcome).Inc()
	if r.span != nil {
		r.span.SetAttributes(attribute.String("mcpverdict.outcome", outcome),
			attribute.Int("mcpverdict.delivered", summary.Delivered), attribute.Int("mcpverdict.failed", summary.Failed))
		r.span.End()
	}
	if o.Decisions == LogAll && r.logged == 0 {
		o.write("response", r.origin, r.subject, r.span, outcome, nil)
	}
}
