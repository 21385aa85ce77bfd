package extproc

import (
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/proto"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/service/internal/envoy"
	"github.com/mcpverdict/mcpverdict/service/internal/grpcwire"
)

// replyForm wraps a reply as the answer to one kind of message.
type replyForm func(*extprocv3.CommonResponse) *extprocv3.ProcessingResponse

func requestHeadersReply(reply *extprocv3.CommonResponse) *extprocv3.ProcessingResponse {
	return &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_RequestHeaders{RequestHeaders: &extprocv3.HeadersResponse{Response: reply}}}
}

func requestBodyReply(reply *extprocv3.CommonResponse) *extprocv3.ProcessingResponse {
	return &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_RequestBody{RequestBody: &extprocv3.BodyResponse{Response: reply}}}
}

func requestTrailersReply() *extprocv3.ProcessingResponse {
	return &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_RequestTrailers{RequestTrailers: &extprocv3.TrailersResponse{}}}
}

func responseHeadersReply(reply *extprocv3.CommonResponse) *extprocv3.ProcessingResponse {
	return &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_ResponseHeaders{ResponseHeaders: &extprocv3.HeadersResponse{Response: reply}}}
}

func responseBodyReply(reply *extprocv3.CommonResponse) *extprocv3.ProcessingResponse {
	return &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_ResponseBody{ResponseBody: &extprocv3.BodyResponse{Response: reply}}}
}

// immediateReply answers the client in the server's place. The reason shows in
// Envoy's access log as the response's details.
func immediateReply(reply finding.Reply, reason finding.Reason) *extprocv3.ProcessingResponse {
	return &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_ImmediateResponse{ImmediateResponse: &extprocv3.ImmediateResponse{
		Status:  &typev3.HttpStatus{Code: typev3.StatusCode(reply.Status)},
		Headers: headerMutation(header.Edits{Set: reply.Headers}),
		Body:    reply.Body,
		Details: "mcpverdict_" + reason.String(),
	}}}
}

// headerMutation fills raw_value, the only form that ext_proc reads. It is nil for no edits.
func headerMutation(edits header.Edits) *extprocv3.HeaderMutation {
	if len(edits.Set)+len(edits.Remove) == 0 {
		return nil
	}
	mutation := &extprocv3.HeaderMutation{RemoveHeaders: edits.Remove, SetHeaders: make([]*corev3.HeaderValueOption, len(edits.Set))}
	for i, field := range edits.Set {
		mutation.SetHeaders[i] = envoy.Overwrite(&corev3.HeaderValue{Key: field.Name, RawValue: []byte(field.Value)})
	}
	return mutation
}

// The two body replies, by their numbers in ProcessingResponse.
const toServer, toClient grpcwire.Number = 3, 4

// duplexChunk returns a body reply. It is four messages deep, which costs less to write
// out than to build.
func duplexChunk(direction grpcwire.Number, body []byte, last bool) proto.Message {
	const endOfStreamSize = 2
	// The reply, its response, body_mutation and streamed_response.
	out := grpcwire.Nested(grpcwire.FieldSize(1, len(body))+endOfStreamSize, direction, 1, 3, 3)
	out.Bytes(1, body)
	var endOfStream int32
	if last {
		endOfStream = 1
	}
	out.Int(2, endOfStream)
	return out.Message()
}

// sendDuplex sends a body in pieces that any gateway's gRPC client takes.
func sendDuplex(stream grpcwire.Stream, direction grpcwire.Number, body []byte, last bool) error {
	for ; len(body) > engine.MaxRelease; body = body[engine.MaxRelease:] {
		if err := stream.Send(duplexChunk(direction, body[:engine.MaxRelease], false)); err != nil {
			return err
		}
	}
	if len(body) == 0 && !last {
		return nil
	}
	return stream.Send(duplexChunk(direction, body, last))
}
