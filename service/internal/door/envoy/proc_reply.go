package envoy

import (
	"slices"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
	"github.com/mcpverdict/mcpverdict/service/internal/grpcwire"
)

type sender interface {
	Send(*extprocv3.ProcessingResponse) error
	SendMsg(any) error
}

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
		mutation.SetHeaders[i] = overwrite(&corev3.HeaderValue{Key: field.Name, RawValue: []byte(field.Value)})
	}
	return mutation
}

// The two body replies, by their numbers in ProcessingResponse.
const toServer, toClient grpcwire.Number = 3, 4

// duplexChunk returns a body reply. It is four messages deep, which costs less to write
// out than to build.
func duplexChunk(direction grpcwire.Number, body []byte, last bool) proto.Message {
	// Inside out: streamed_response, body_mutation, response and the reply itself.
	nesting := [...]grpcwire.Number{3, 3, 1, direction}
	var sizes [len(nesting)]int
	size := protowire.SizeTag(1) + protowire.SizeBytes(len(body)) + protowire.SizeTag(2) + 1
	for i, number := range nesting {
		sizes[i], size = size, protowire.SizeTag(number)+protowire.SizeBytes(size)
	}
	out := make([]byte, 0, size)
	for i, number := range slices.Backward(nesting[:]) {
		out = protowire.AppendVarint(protowire.AppendTag(out, number, protowire.BytesType), uint64(sizes[i]))
	}
	out = protowire.AppendBytes(protowire.AppendTag(out, 1, protowire.BytesType), body)
	out = protowire.AppendVarint(protowire.AppendTag(out, 2, protowire.VarintType), protowire.EncodeBool(last))
	return grpcwire.Writer(out).Message()
}

// sendDuplex sends a body in pieces that any gateway's gRPC client takes.
func sendDuplex(stream sender, direction grpcwire.Number, body []byte, last bool) error {
	for ; len(body) > engine.MaxRelease; body = body[engine.MaxRelease:] {
		if err := stream.SendMsg(duplexChunk(direction, body[:engine.MaxRelease], false)); err != nil {
			return err
		}
	}
	if len(body) == 0 && !last {
		return nil
	}
	return stream.SendMsg(duplexChunk(direction, body, last))
}
