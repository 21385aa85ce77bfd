package service

import (
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	grpcprom "github.com/grpc-ecosystem/go-grpc-middleware/providers/prometheus"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
	"github.com/mcpverdict/mcpverdict/service/envoy"
	"github.com/mcpverdict/mcpverdict/service/grpcapi"
)

const (
	// streamWorkers spares each call the cost of growing a new goroutine's stack.
	streamWorkers = 64
	// maxMessage is well above the body limit, so that a large body gets a refusal
	// and not a gRPC error, which a gateway may be set to let through.
	maxMessage = 128 << 20
)

func newGRPCServer(options Options, registry prometheus.Registerer, healthServer *health.Server) *grpc.Server {
	metrics := grpcprom.NewServerMetrics()
	registry.MustRegister(metrics)
	server := grpc.NewServer(
		grpc.NumStreamWorkers(streamWorkers),
		grpc.MaxRecvMsgSize(maxMessage),
		// Metrics are outermost, so that they count what the caller really got.
		grpc.ChainUnaryInterceptor(metrics.UnaryServerInterceptor(), recoverUnary(options.Log)),
		grpc.ChainStreamInterceptor(metrics.StreamServerInterceptor(), recoverStream(options.Log)),
	)
	pb.RegisterValidationServiceServer(server, &grpcapi.Service{Engine: options.Engine})
	authv3.RegisterAuthorizationServer(server, &envoy.Authorization{Engine: options.Engine})
	extprocv3.RegisterExternalProcessorServer(server, &envoy.Processor{Engine: options.Engine})
	for name := range server.GetServiceInfo() {
		healthServer.SetServingStatus(name, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	metrics.InitializeMetrics(server)
	grpc_health_v1.RegisterHealthServer(server, healthServer)
	reflection.Register(server)
	return server
}
