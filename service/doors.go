package service

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

// grpcDoor is a gRPC service whose messages are read through an inbox. It has at most
// one unary method and one stream.
type grpcDoor struct {
	engine        *engine.Engine
	unary, stream engine.Door
	// unaryInput and streamInput describe the messages that come in.
	unaryInput, streamInput protoreflect.MessageDescriptor
	// quick answers a unary call from its encoded message, or returns nil to have it decoded.
	quick func(context.Context, []byte) proto.Message
	// refusal answers a unary call that was turned away.
	refusal func(*engine.Decision) any
}

func (d grpcDoor) register(server *grpc.Server, description grpc.ServiceDesc, service any) {
	description.Methods, description.Streams = slices.Clone(description.Methods), slices.Clone(description.Streams)
	for i, method := range description.Methods {
		info := &grpc.UnaryServerInfo{Server: service, FullMethod: "/" + description.ServiceName + "/" + method.MethodName}
		handler := func(ctx context.Context, _ any) (any, error) { return d.serveUnary(ctx, method.Handler, service) }
		description.Methods[i].Handler = func(_ any, ctx context.Context, _ func(any) error, interceptor grpc.UnaryServerInterceptor) (any, error) {
			return interceptor(ctx, nil, info, handler)
		}
	}
	for i, stream := range description.Streams {
		description.Streams[i].Handler = func(_ any, call grpc.ServerStream) error { return d.serveStream(call, stream.Handler, service) }
	}
	server.RegisterService(&description, service)
}

func (d grpcDoor) serveUnary(ctx context.Context, plain grpc.MethodHandler, service any) (out any, err error) {
	in := newInbox(ctx, d.engine.Budget(), d.unaryInput, false)
	defer in.free()
	message, err := in.next()
	if err == nil {
		defer message.Free()
		if reply := d.quick(ctx, message.ReadOnlyData()); reply != nil {
			return reply, nil
		}
		out, err = plain(service, ctx, func(into any) error { return decode(message.ReadOnlyData(), into) }, nil)
	}
	if turned, is := errors.AsType[*engine.TurnedAway](err); is {
		decision := d.engine.Unread(ctx, d.unary, turned.Cause)
		defer decision.Release()
		return d.refusal(decision), nil
	}
	return out, err
}

func (d grpcDoor) serveStream(call grpc.ServerStream, handler grpc.StreamHandler, service any) error {
	admitted := &admittedStream{call, newInbox(call.Context(), d.engine.Budget(), d.streamInput, true)}
	defer admitted.inbox.free()
	err := handler(service, admitted)
	if turned, is := errors.AsType[*engine.TurnedAway](err); is {
		d.engine.Unread(call.Context(), d.stream, turned.Cause).Release()
		return status.Error(codes.Unavailable, turned.Cause.Message)
	}
	return err
}

type admittedStream struct {
	grpc.ServerStream
	inbox inbox
}

func (s *admittedStream) RecvMsg(into any) error {
	message, err := s.inbox.next()
	if err != nil {
		return err
	}
	defer message.Free()
	// An Empty would end up with just these bytes, after a needless look at each field.
	if carrier, wantsBytes := into.(*emptypb.Empty); wantsBytes {
		carrier.ProtoReflect().SetUnknown(bytes.Clone(message.ReadOnlyData()))
		return nil
	}
	return decode(message.ReadOnlyData(), into)
}
