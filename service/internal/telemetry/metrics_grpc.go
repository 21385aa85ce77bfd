package telemetry

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// GRPCMetrics counts calls under the names that go-grpc-middleware gives them. That library looks
// up a series by its labels for every message; here each is found once.
type GRPCMetrics struct {
	started, received, sent, handled *prometheus.CounterVec
	// methods is not written to once the server serves.
	methods map[string]*methodCounters
}

type methodCounters struct {
	started, received, sent prometheus.Counter
	handled                 [codes.Unauthenticated + 1]prometheus.Counter
}

// NewGRPCMetrics registers the metrics. They count only the methods that Watch has seen.
func NewGRPCMetrics(registry prometheus.Registerer) *GRPCMetrics {
	counter := func(name, help string, more ...string) *prometheus.CounterVec {
		labels := append([]string{"grpc_type", "grpc_service", "grpc_method"}, more...)
		vector := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
		registry.MustRegister(vector)
		return vector
	}
	return &GRPCMetrics{
		started:  counter("grpc_server_started_total", "gRPC calls begun."),
		received: counter("grpc_server_msg_received_total", "gRPC messages received, except on the doors' streams."),
		sent:     counter("grpc_server_msg_sent_total", "gRPC messages sent."),
		handled:  counter("grpc_server_handled_total", "gRPC calls ended, by status.", "grpc_code"),
		methods:  map[string]*methodCounters{},
	}
}

// Watch starts the series of each of a server's methods at zero. Call it before the server serves.
func (m *GRPCMetrics) Watch(server *grpc.Server) {
	for service, info := range server.GetServiceInfo() {
		for _, method := range info.Methods {
			kind := methodKind(method)
			counters := &methodCounters{
				started:  m.started.WithLabelValues(kind, service, method.Name),
				received: m.received.WithLabelValues(kind, service, method.Name),
				sent:     m.sent.WithLabelValues(kind, service, method.Name),
			}
			for code := range codes.Code(len(counters.handled)) {
				counters.handled[code] = m.handled.WithLabelValues(kind, service, method.Name, code.String())
			}
			m.methods["/"+service+"/"+method.Name] = counters
		}
	}
}

func methodKind(method grpc.MethodInfo) string {
	switch {
	case method.IsClientStream && method.IsServerStream:
		return "bidi_stream"
	case method.IsClientStream:
		return "client_stream"
	case method.IsServerStream:
		return "server_stream"
	default:
		return "unary"
	}
}

// Unary is a grpc.UnaryServerInterceptor.
func (m *GRPCMetrics) Unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
	counters := m.methods[info.FullMethod]
	if counters == nil {
		return handler(ctx, request)
	}
	counters.started.Inc()
	counters.received.Inc()
	reply, err := handler(ctx, request)
	if err == nil {
		counters.sent.Inc()
	}
	counters.end(err)
	return reply, err
}

// Stream is a grpc.StreamServerInterceptor.
func (m *GRPCMetrics) Stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	counters := m.methods[info.FullMethod]
	if counters == nil {
		return handler(service, stream)
	}
	counters.started.Inc()
	err := handler(service, &countedStream{stream, counters})
	counters.end(err)
	return err
}

func (c *methodCounters) end(err error) {
	result, isStatus := status.FromError(err)
	if !isStatus {
		result = status.FromContextError(err)
	}
	code := result.Code()
	if int(code) >= len(c.handled) {
		code = codes.Unknown
	}
	c.handled[code].Inc()
}

type countedStream struct {
	grpc.ServerStream
	counters *methodCounters
}

func (s *countedStream) SendMsg(message any) error {
	err := s.ServerStream.SendMsg(message)
	if err == nil {
		s.counters.sent.Inc()
	}
	return err
}

func (s *countedStream) RecvMsg(message any) error {
	err := s.ServerStream.RecvMsg(message)
	if err == nil {
		s.counters.received.Inc()
	}
	return err
}
