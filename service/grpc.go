package service

import (
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	grpcprom "github.com/grpc-ecosystem/go-grpc-middleware/providers/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
	"github.com/mcpverdict/mcpverdict/service/internal/door/api"
	"github.com/mcpverdict/mcpverdict/service/internal/door/envoy"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

const (
	// streamWorkers spares each call the cost of growing a new goroutine's stack.
	streamWorkers = 64
	// connectionWindow only has to keep the network busy: streamWindow bounds the memory.
	connectionWindow = 16 << 20
)

func (s *Server) newGRPCServer() *grpc.Server {
	log, metrics := s.observer.Log, grpcprom.NewServerMetrics()
	s.observer.Metrics.Registry.MustRegister(metrics)
	options := []grpc.ServerOption{
		grpc.NumStreamWorkers(streamWorkers),
		grpc.StaticStreamWindowSize(streamWindow),
		grpc.StaticConnWindowSize(connectionWindow),
		// Pings find a gateway that has vanished while its streams hold memory.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
		// Metrics are outermost, so that they count what the caller really got.
		grpc.ChainUnaryInterceptor(metrics.UnaryServerInterceptor(), recoverUnary(log)),
		grpc.ChainStreamInterceptor(metrics.StreamServerInterceptor(), recoverStream(log)),
	}
	if s.tls != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(s.tls)))
	}
	server := grpc.NewServer(options...)
	validation, authorization := &api.Service{Engine: s.engine}, &envoy.Authorization{Engine: s.engine}
	grpcDoor{
		engine: s.engine, unary: engine.DoorValidate, stream: engine.DoorValidateStream,
		unaryInput: new(pb.ValidateRequest).ProtoReflect().Descriptor(), streamInput: new(pb.ValidateStreamRequest).ProtoReflect().Descriptor(),
		quick: validation.ValidateWire, refusal: func(d *engine.Decision) any { return api.Response(d) },
	}.register(server, pb.ValidationService_ServiceDesc, validation)
	grpcDoor{
		engine: s.engine, unary: engine.DoorExtAuthz, unaryInput: new(authv3.CheckRequest).ProtoReflect().Descriptor(),
		quick: authorization.CheckWire, refusal: func(d *engine.Decision) any { return envoy.CheckResponse(d) },
	}.register(server, authv3.Authorization_ServiceDesc, authorization)
	grpcDoor{
		engine: s.engine, stream: engine.DoorExtProc, streamInput: new(extprocv3.ProcessingRequest).ProtoReflect().Descriptor(),
	}.register(server, extprocv3.ExternalProcessor_ServiceDesc, &envoy.Processor{Engine: s.engine})
	for name := range server.GetServiceInfo() {
		s.health.SetServingStatus(name, grpc_health_v1.HealthCheckResponse_SERVING)
	}
	metrics.InitializeMetrics(server)
	grpc_health_v1.RegisterHealthServer(server, s.health)
	reflection.Register(server)
	return server
}
