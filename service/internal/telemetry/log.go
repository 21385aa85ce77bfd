package telemetry

import (
	"log/slog"
	"strings"

	"go.opentelemetry.io/otel/trace"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
)

// Subject says which request a record is about. It does not point into the request.
type Subject struct {
	method, name, id, requestID string
	// carried holds the request's trace headers.
	carried []header.Field
}

// SubjectOf describes a request that has been judged.
func SubjectOf(req *request.Request, result *request.Result) Subject {
	about := &result.Common
	subject := Subject{method: clip(about.Method), name: clip(withoutCredentials(about.Name)), id: clip(about.ID)}
	for _, field := range req.Headers {
		if header.Is(field.Name, "x-request-id") {
			subject.requestID = clip(field.Value)
		} else if isTraceHeader(field.Name) && len(field.Value) <= maxTraceHeader && len(subject.carried) < len(traceHeaders) {
			subject.carried = append(subject.carried, header.Field{Name: header.Lower(field.Name), Value: strings.Clone(field.Value)})
		}
	}
	return subject
}

// SubjectOfExchange describes a request of which only its exchange is known.
func SubjectOfExchange(known mcp.Expectation) Subject {
	if len(known.Pending) != 1 {
		return Subject{}
	}
	return Subject{method: clip(known.Pending[0].Method), id: clip(known.Pending[0].ID)}
}

// write logs one decision. span and cause may be nil.
func (o *Observer) write(what string, origin *Origin, subject *Subject, span trace.Span, outcome string, cause *finding.Finding) {
	level, attributes := slog.LevelInfo, make([]slog.Attr, 0, 12)
	add := func(key, value string) {
		if value != "" {
			attributes = append(attributes, slog.String(key, Inert(value)))
		}
	}
	add("profile", clip(origin.Profile))
	add("door", origin.Door)
	add("outcome", outcome)
	if cause != nil {
		level = slog.LevelWarn
		add("reason", cause.Reason.String())
		add("rule", cause.Rule)
		add("message", cause.Message)
	}
	add("method", subject.method)
	add("name", subject.name)
	add("id", subject.id)
	add("request_id", subject.requestID)
	add("trace_id", traceID(origin, subject, span))
	o.Log.LogAttrs(origin.Context, level, what, attributes...)
}
