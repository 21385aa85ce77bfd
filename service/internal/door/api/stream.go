package api

import (
	"errors"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/response"
	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

// Conversation is what Guard needs of a ValidateStream call.
type Conversation interface {
	Recv() (*pb.ValidateStreamRequest, error)
	// Send must be done with the bytes of a release when it returns.
	Send(*pb.ValidateStreamResponse) error
}

// ValidateStream guards one response. It reads only when all that the last chunk
// let out has been sent, so a slow reader holds back the sender.
func (s *Service) ValidateStream(stream pb.ValidationService_ValidateStreamServer) error {
	first, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if first.GetOpen() == nil {
		return misuse("the first message must be open")
	}
	call := s.Engine.Call(stream.Context(), engine.DoorValidateStream, first.GetOpen().GetExchange().GetProfile())
	return Guard(call, first.GetOpen(), stream)
}

// Guard carries out a ValidateStream call from its open message on.
func Guard(call *engine.Call, open *pb.Open, stream Conversation) error {
	if cause := call.OpenResponse(); cause != nil {
		return status.Error(codes.Unavailable, cause.Message)
	}
	defer call.Close()
	start, settle, err := startFrom(open, call.Limits())
	if err != nil {
		return err
	}
	guard := call.Guard(start, settle, output{stream})
	defer guard.Stop()
	head := &pb.Head{Status: uint32(guard.Head().Status), Edits: editsProto(guard.Head().Edits)}
	if err = stream.Send(&pb.ValidateStreamResponse{Event: &pb.ValidateStreamResponse_Head{Head: head}}); err != nil {
		return err
	}
	for err = guard.Begin(); err == nil; {
		var next *pb.ValidateStreamRequest
		if next, err = stream.Recv(); errors.Is(err, io.EOF) {
			return finish(guard, stream)
		} else if err == nil {
			err = feed(guard, start.Expectation.Kind, next)
		}
	}
	return err
}

func feed(guard *engine.Stream, kind mcp.StreamKind, message *pb.ValidateStreamRequest) error {
	switch event := message.GetEvent().(type) {
	case *pb.ValidateStreamRequest_Chunk:
		return guard.Write(event.Chunk)
	case *pb.ValidateStreamRequest_ClientChunk:
		if kind != mcp.Stdio {
			return misuse("client_chunk is for EXCHANGE_KIND_STDIO only")
		}
		return guard.WriteClient(event.ClientChunk)
	case *pb.ValidateStreamRequest_Open:
		return misuse("open may be sent only once")
	default:
		return misuse("a message has no open, chunk or client_chunk")
	}
}

func finish(guard *engine.Stream, stream Conversation) error {
	totals, err := guard.Close(nil)
	if err != nil {
		return err
	}
	summary := &pb.Summary{Valid: totals.Violations == 0, Delivered: uint64(totals.Delivered), Failed: uint64(totals.Failed)}
	return stream.Send(&pb.ValidateStreamResponse{Event: &pb.ValidateStreamResponse_Summary{Summary: summary}})
}

func startFrom(open *pb.Open, limits mcp.Limits) (start response.Start, settle *time.Duration, err error) {
	in := open.GetExchange()
	if _, known := pb.ExchangeKind_name[int32(in.GetKind())]; !known {
		return start, nil, misuse("open.exchange.kind is %d, which is no ExchangeKind", in.GetKind())
	}
	if code := open.GetStatus(); code != 0 && (code < 100 || code > 999) {
		return start, nil, misuse("open.status is %d, which is no HTTP status", code)
	}
	if count := len(in.GetPending()); count > limits.Batch {
		return start, nil, misuse("open.exchange.pending has %d requests, over the batch limit of %d", count, limits.Batch)
	}
	if given := open.GetSettle(); given != nil {
		if settle = new(given.AsDuration()); *settle < 0 {
			return start, nil, misuse("open.settle is negative")
		}
	}
	start = response.Start{
		Expectation: mcp.Expectation{Kind: mcp.StreamKind(in.GetKind()), Version: in.GetProtocolVersion()},
		Status:      int(open.GetStatus()),
		Headers:     fieldsFrom(open.GetHeaders()),
	}
	for i, pending := range in.GetPending() {
		id, fault := jsonrpc.ParseID(pending.GetId(), limits.ID)
		if fault != nil {
			return start, nil, misuse("open.exchange.pending[%d].id is %s. %s", i, finding.Quote(pending.GetId()), fault.Message)
		}
		start.Expectation.Pending = append(start.Expectation.Pending, mcp.Pending{ID: id, Method: pending.GetMethod()})
	}
	return start, settle, nil
}

func misuse(format string, arguments ...any) error {
	return status.Errorf(codes.InvalidArgument, format, arguments...)
}

// output sends what the guard lets out.
type output struct{ stream Conversation }

func (o output) Release(data []byte) error {
	return o.stream.Send(&pb.ValidateStreamResponse{Event: &pb.ValidateStreamResponse_Release{Release: data}})
}

func (o output) Violation(f *finding.Finding) error {
	return o.stream.Send(&pb.ValidateStreamResponse{Event: &pb.ValidateStreamResponse_Violation{Violation: findingProto(f)}})
}

func (o output) Note(f *finding.Finding) error {
	return o.stream.Send(&pb.ValidateStreamResponse{Event: &pb.ValidateStreamResponse_Note{Note: findingProto(f)}})
}

func (output) Pause(_, _ bool) error { return nil }
