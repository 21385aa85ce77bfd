package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/recovery"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/door/envoy"
)

var errPanicked = status.Error(codes.Internal, "mcpverdict failed while judging; see its log")

func onPanic(log *slog.Logger) recovery.Option {
	return recovery.WithRecoveryHandler(func(cause any) error {
		log.Error("panic", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
		return errPanicked
	})
}

// recoverUnary turns a panic into an error, except in ext_authz: there an error
// obeys failure_mode_allow, so it becomes a denial.
func recoverUnary(log *slog.Logger) grpc.UnaryServerInterceptor {
	intercept := recovery.UnaryServerInterceptor(onPanic(log))
	return func(ctx context.Context, in any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (any, error) {
		out, err := intercept(ctx, in, info, handler)
		if errors.Is(err, errPanicked) && info.FullMethod == authv3.Authorization_Check_FullMethodName {
			return envoy.Deny(finding.New(finding.Unavailable, "The request could not be judged.").Reply()), nil
		}
		return out, err
	}
}

func recoverStream(log *slog.Logger) grpc.StreamServerInterceptor {
	return recovery.StreamServerInterceptor(onPanic(log))
}
