// Package api is the door for mcpverdict.v1.ValidationService.
package api

import (
	"context"

	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

// Service implements ValidationService.
type Service struct {
	pb.UnimplementedValidationServiceServer
	Engine *engine.Engine
}

// Validate judges one HTTP request.
func (s *Service) Validate(ctx context.Context, in *pb.ValidateRequest) (*pb.ValidateResponse, error) {
	req := &request.Request{
		Method:  in.GetHttpMethod(),
		Path:    in.GetPath(),
		Headers: fieldsFrom(in.GetHeaders()),
		Body:    in.GetBody(),
	}
	if claims := in.GetClaims(); claims != nil {
		req.Claims = func() (*structpb.Struct, error) { return claims, nil }
	}
	decision := s.Engine.Call(ctx, engine.DoorValidate, in.GetProfile()).Judge(req)
	defer decision.Release()
	return Response(decision), nil
}

// Response returns a decision in the contract's form. It stays valid after the
// decision is released, for as long as the request is unchanged.
func Response(decision *engine.Decision) *pb.ValidateResponse {
	out := &pb.ValidateResponse{Notes: convert(decision.Notes, findingProto)}
	if decision.Mismatch != nil {
		out.Outcome = &pb.ValidateResponse_Mismatch{Mismatch: &pb.Mismatch{
			Finding: findingProto(decision.Mismatch),
			Reply:   replyProto(decision.Reply),
		}}
		return out
	}
	out.Outcome = &pb.ValidateResponse_Verdict{Verdict: &pb.Verdict{
		ProtocolVersion: decision.Version,
		Messages:        convert(decision.Messages, messageProto),
		Edits:           editsProto(decision.Edits),
		Exchange:        exchangeProto(decision.Expectation, decision.Profile),
	}}
	if decision.Shadowed != nil {
		out.GetVerdict().Shadowed = findingProto(decision.Shadowed)
	}
	return out
}
