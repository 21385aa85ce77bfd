package api

import (
	"slices"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/message"
)

func convert[From, To any](list []From, each func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = each(item)
	}
	return converted
}

func fieldsFrom(headers []*pb.Header) []header.Field {
	return convert(headers, func(line *pb.Header) header.Field {
		return header.Field{Name: line.GetName(), Value: string(line.GetValue())}
	})
}

func headerProto(field header.Field) *pb.Header {
	return &pb.Header{Name: field.Name, Value: []byte(field.Value)}
}

func editsProto(edits header.Edits) *pb.HeaderEdits {
	return &pb.HeaderEdits{Set: convert(edits.Set, headerProto), Remove: slices.Clone(edits.Remove)}
}

func replyProto(reply finding.Reply) *pb.HttpReply {
	return &pb.HttpReply{Status: uint32(reply.Status), Headers: convert(reply.Headers, headerProto), Body: reply.Body}
}

func findingProto(f *finding.Finding) *pb.Finding {
	return &pb.Finding{
		Reason:       pb.Reason(f.Reason),
		Message:      f.ClientMessage(),
		Header:       f.Header,
		HeaderValues: convert(f.HeaderValues, func(value string) []byte { return []byte(value) }),
		Pointer:      f.Pointer,
		BodyValue:    f.BodyValue,
		Id:           f.ID,
		Rule:         f.Rule,
	}
}

func messageProto(routing message.Routing) *pb.Message {
	out := &pb.Message{Kind: pb.MessageKind(routing.Kind), Id: routing.ID, Method: routing.Method}
	if routing.HasName {
		out.Name = new(routing.Name)
	}
	if len(routing.Params) > 0 {
		out.Params = make(map[string]string, len(routing.Params))
		for _, param := range routing.Params {
			out.Params[param.Name] = param.Value
		}
	}
	return out
}

func exchangeProto(next mcp.Expectation, profile string) *pb.Exchange {
	return &pb.Exchange{
		Kind:            pb.ExchangeKind(next.Kind),
		ProtocolVersion: next.Version,
		Profile:         profile,
		Pending: convert(next.Pending, func(pending mcp.Pending) *pb.PendingRequest {
			return &pb.PendingRequest{Id: pending.ID, Method: pending.Method}
		}),
	}
}
