package telemetry

import (
	"context"
	"log/slog"
	"os"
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

	"github.com/mcpverdict/mcpverdict/service/internal/engine"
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

func (t *Tracing) start(origin *engine.Origin, subject *subject, name string, begun time.Time) trace.Span {
	if t == nil {
		return noop.Span{}
	}
	_, span := t.tracer.Start(parent(t.propagator, origin, subject), name, trace.WithTimestamp(begun), trace.WithSpanKind(trace.SpanKindServer))
	if span.IsRecording() {
		span.SetAttributes(
			attribute.String("mcpverdict.profile", profileLabel(origin)), attribute.String("mcpverdict.door", string(origin.Door)),
			attribute.String("mcp.method.name", Inert(subject.method)), attribute.String("mcpverdict.name", Inert(subject.name)),
			attribute.String("jsonrpc.request.id", Inert(subject.id)))
	}
	return span
}

// parent is the gateway's span on the call to us, or else the one on the request.
func parent(propagator propagation.TextMapPropagator, origin *engine.Origin, subject *subject) context.Context {
	onRequest, onCall := propagation.MapCarrier{}, propagation.MapCarrier{}
	for _, field := range subject.traceHeaders {
		onRequest[field.Name] = field.Value
	}
	for _, name := range engine.TraceHeaders {
		if values := metadata.ValueFromIncomingContext(origin.Context, name); len(values) > 0 {
			onCall[name] = values[0]
		}
	}
	return propagator.Extract(propagator.Extract(context.Background(), onRequest), onCall)
}

// traceID finds the caller's trace even when the service sends no spans of its own.
func traceID(origin *engine.Origin, subject *subject, span trace.Span) string {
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
