// Package envoy holds the doors for Envoy and the gateways that speak its protocols.
package envoy

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/request"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

const (
	profileExtension  = "profile"
	partialBodyHeader = "x-envoy-auth-partial-body"
	authzBodySetting  = "with_request_body"
)

// Authorization implements Envoy's ext_authz service.
type Authorization struct {
	authv3.UnimplementedAuthorizationServer
	Engine *engine.Engine
}

// Check judges one request. It never fails, because a gateway may be set to let
// traffic through when the call does.
func (a *Authorization) Check(ctx context.Context, in *authv3.CheckRequest) (*authv3.CheckResponse, error) {
	attributes := in.GetAttributes()
	req := requestFrom(attributes.GetRequest().GetHttp())
	req.Claims = claimsFrom(attributes.GetMetadataContext())
	decision := a.Engine.Call(ctx, engine.DoorExtAuthz, attributes.GetContextExtensions()[profileExtension]).Judge(req)
	defer decision.Release()
	return CheckResponse(decision), nil
}

// CheckResponse returns a decision in ext_authz's form.
func CheckResponse(decision *engine.Decision) *authv3.CheckResponse {
	var out *authv3.CheckResponse
	if decision.Mismatch != nil {
		out = Deny(decision.Reply)
	} else {
		out = allow(decision.Edits)
	}
	out.DynamicMetadata = routingMetadata(decision)
	return out
}

func requestFrom(in *authv3.AttributeContext_HttpRequest) *request.Request {
	req := &request.Request{
		Method:  in.GetMethod(),
		Path:    in.GetPath(),
		Headers: fieldsFrom(in.GetHeaderMap()),
		Body:    in.GetRawBody(),
	}
	if len(req.Headers) == 0 {
		for name, joined := range in.GetHeaders() {
			req.Headers = append(req.Headers, header.Field{Name: name, Value: joined})
		}
		slices.SortFunc(req.Headers, byName)
	}
	completeRequest(req, in.GetBody(), in.GetSize())
	return req
}

// byName gives headers that came in a map one order, and so one answer.
func byName(a, b header.Field) int { return strings.Compare(a.Name, b.Name) }

// completeRequest takes the body's text form if it has no other, and finds out whether it was cut.
func completeRequest(req *request.Request, text string, size int64) {
	if len(req.Body) == 0 {
		req.Body = unsafe.Slice(unsafe.StringData(text), len(text)) // a body is only read
	}
	// agentgateway marks a cut body by its size; to Envoy, -1 means only unknown.
	unknownSize := size < 0 && (len(req.Body) > 0 || req.Method == http.MethodPost)
	req.BodySetting, req.Cut = authzBodySetting, unknownSize || slices.ContainsFunc(req.Headers, func(field header.Field) bool {
		return header.Is(field.Name, partialBodyHeader) && header.Trim(field.Value) == "true"
	})
}

func allow(edits header.Edits) *authv3.CheckResponse {
	return &authv3.CheckResponse{
		Status: &status.Status{Code: int32(codes.OK)},
		HttpResponse: &authv3.CheckResponse_OkResponse{OkResponse: &authv3.OkHttpResponse{
			Headers:         authzHeaders(edits.Set),
			HeadersToRemove: slices.Clone(edits.Remove),
		}},
	}
}

// Deny returns the answer that makes the gateway send reply to its client.
func Deny(reply finding.Reply) *authv3.CheckResponse {
	return &authv3.CheckResponse{
		// Without a status, Envoy allows the request whatever else is set.
		Status: &status.Status{Code: int32(codes.PermissionDenied)},
		HttpResponse: &authv3.CheckResponse_DeniedResponse{DeniedResponse: &authv3.DeniedHttpResponse{
			Status:  &typev3.HttpStatus{Code: typev3.StatusCode(reply.Status)},
			Headers: authzHeaders(reply.Headers),
			Body:    string(reply.Body),
		}},
	}
}

// authzHeaders fills value, the only form that ext_authz reads. That field holds
// UTF-8 alone. Other bytes occur only in an unverified header that came as one raw
// line and is to stay unchanged, so it needs no edit.
func authzHeaders(fields []header.Field) []*corev3.HeaderValueOption {
	options := make([]*corev3.HeaderValueOption, 0, len(fields))
	for _, field := range fields {
		if utf8.ValidString(field.Value) {
			options = append(options, overwrite(&corev3.HeaderValue{Key: field.Name, Value: field.Value}))
		}
	}
	return options
}
