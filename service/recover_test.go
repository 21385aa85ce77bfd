package service

import (
	"context"
	"log/slog"
	"testing"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
)

func TestAPanicIsNeverAPass(t *testing.T) {
	call := func(method string) (any, error) {
		return recoverUnary(slog.New(slog.DiscardHandler))(t.Context(), nil, &grpc.UnaryServerInfo{FullMethod: method},
			func(context.Context, any) (any, error) { panic("broken") })
	}
	if out, err := call(pb.ValidationService_Validate_FullMethodName); out != nil || status.Code(err) != codes.Internal {
		t.Errorf("Validate gave %v and %v", out, err)
	}
	out, err := call(authv3.Authorization_Check_FullMethodName)
	answer, _ := out.(*authv3.CheckResponse)
	if err != nil || answer.GetStatus().GetCode() == int32(codes.OK) || answer.GetDeniedResponse().GetStatus().GetCode() != 503 {
		t.Errorf("ext_authz gave %v and %v, want a denial with 503", out, err)
	}
}
