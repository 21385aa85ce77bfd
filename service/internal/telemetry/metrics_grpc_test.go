package telemetry

import (
	"context"
	"maps"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
)

func TestGRPCCallsAreCountedByMethodAndStatus(t *testing.T) {
	registry, server := prometheus.NewRegistry(), grpc.NewServer()
	metrics := NewGRPCMetrics(registry)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	metrics.Watch(server)

	for _, result := range []error{nil, status.Error(codes.Internal, ""), status.Error(99, "")} {
		info := &grpc.UnaryServerInfo{FullMethod: grpc_health_v1.Health_Check_FullMethodName}
		_, _ = metrics.Unary(t.Context(), nil, info, func(context.Context, any) (any, error) { return nil, result })
	}
	info := &grpc.StreamServerInfo{FullMethod: grpc_health_v1.Health_Watch_FullMethodName}
	_ = metrics.Stream(nil, nil, info, func(any, grpc.ServerStream) error { return context.Canceled })

	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			name := family.GetName()
			for _, label := range series.GetLabel() {
				name += " " + label.GetValue()
			}
			if count := series.GetCounter().GetValue(); count > 0 {
				got[name] = count
			}
		}
	}
	const check, watch = " Check grpc.health.v1.Health unary", " Watch grpc.health.v1.Health server_stream"
	want := map[string]float64{
		"grpc_server_started_total" + check:          3,
		"grpc_server_msg_received_total" + check:     3,
		"grpc_server_msg_sent_total" + check:         1,
		"grpc_server_handled_total OK" + check:       1,
		"grpc_server_handled_total Internal" + check: 1,
		"grpc_server_handled_total Unknown" + check:  1,
		"grpc_server_started_total" + watch:          1,
		"grpc_server_handled_total Canceled" + watch: 1,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
