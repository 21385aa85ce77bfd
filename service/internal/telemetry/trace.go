package telemetry

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/contrib/exporters/autoexport"
	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
	"google.golang.org/grpc/metadata"

	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
)

// Tracing sends a span for each request and each response. A nil one sends nothing.
type Tracing struct {
	provider   *sdktrace.TracerProvider
	tracer     trace.Tracer
	propagator propagation.TextMapPropagator
}

// StartTracing returns nil unless the OTEL_* variables name an exporter or an endpoint.
func StartTracing(ctx context.Context, log *slog.Logger) (*Tracing, error) {
	asked := os.Getenv("OTEL_TRACES_EXPORTER") + os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") + os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
	if asked == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return nil, nil
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("cannot export traces", "error", err) }))
	exporter, err := autoexport.NewSpanExporter(ctx)
	if err != nil || autoexport.IsNoneSpanExporter(exporter) {
		return nil, err
	}
	self, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "mcpverdict")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(self))
	return &Tracing{provider: provider, tracer: provider.Tracer("mcpverdict"), propagator: autoprop.NewTextMapPropagator()}, nil
}

// Stop sends the spans that are left, if it can do so soon.
func (t *Tracing) Stop() error {
	if t == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	return t.provider.Shutdown(ctx)
}

func (t *Tracing) start(origin *Origin, subject *Subject, name string, begun time.Time) trace.Span {
	if t == nil {
		return noop.Span{}
	}
	_, span := t.tracer.Start(parent(t.propagator, origin, subject), name, trace.WithTimestamp(begun), trace.WithSpanKind(trace.SpanKindServer))
	if span.IsRecording() {
		span.SetAttributes(
			attribute.String("mcpverdict.profile", origin.label()), attribute.String("mcpverdict.door", origin.Door),
			attribute.String("mcp.method.name", Inert(subject.method)), attribute.String("mcpverdict.name", Inert(subject.name)),
			attribute.String("jsonrpc.request.id", Inert(subject.id)))
	}
	return span
}

// maxTraceHeader bounds what a stream keeps of its request, outside the budget.
const maxTraceHeader = 512

var traceHeaders = []string{"traceparent", "tracestate", "b3", "x-b3-traceid", "x-b3-spanid", "x-b3-sampled", "uber-trace-id", "x-amzn-trace-id"}

func isTraceHeader(name string) bool {
	return slices.ContainsFunc(traceHeaders, func(known string) bool { return header.Is(name, known) })
}

// parent is the gateway's span on the call to us, or else the one on the request.
func parent(propagator propagation.TextMapPropagator, origin *Origin, subject *Subject) context.Context {
	onRequest, onCall := propagation.MapCarrier{}, propagation.MapCarrier{}
	for _, field := range subject.carried {
		onRequest[field.Name] = field.Value
	}
	for _, name := range traceHeaders {
		if values := metadata.ValueFromIncomingContext(origin.Context, name); len(values) > 0 {
			onCall[name] = values[0]
		}
	}
	return propagator.Extract(propagator.Extract(context.Background(), onRequest), onCall)
}

// traceID finds the caller's trace even when the service sends no spans of its own.
func traceID(origin *Origin, subject *Subject, span trace.Span) string {
	var known trace.SpanContext
	if span != nil {
		known = span.SpanContext()
	}
	if !known.HasTraceID() {
		known = trace.SpanContextFromContext(parent(propagation.TraceContext{}, origin, subject))
	}
	if !known.HasTraceID() {
		return ""
	}
	return known.TraceID().String()
}
