package check

import (
	"io"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
	"github.com/mcpverdict/mcpverdict/service/internal/door/api"
	"github.com/mcpverdict/mcpverdict/service/internal/offline/saved"
)

// settle outlasts any run: a file has no timing, so all of it counts as sent at once.
const settle = 24 * time.Hour

// outcome is what the guard made of the response at one line of a file.
type outcome struct {
	line int
	// head is nil if the request was refused, which leaves nothing to judge against.
	head              *pb.Head
	body              []byte
	violations, notes []*pb.Finding
	summary           *pb.Summary
}

func (c Checker) guard(verdict *pb.Verdict, response *saved.Response) (*outcome, error) {
	result := &outcome{line: response.Line}
	if verdict == nil {
		return result, nil
	}
	open := &pb.Open{Exchange: verdict.GetExchange(), Status: uint32(response.Status), Settle: durationpb.New(settle)}
	for _, field := range response.Headers {
		open.Headers = append(open.Headers, &pb.Header{Name: field.Name, Value: []byte(field.Value)})
	}
	return result, api.Guard(c.call(), open, &replay{unsent: response.Body, result: result})
}

// replay is a ValidateStream call in memory, whose one chunk is the whole body.
type replay struct {
	unsent []byte
	result *outcome
}

func (r *replay) Recv() (*pb.ValidateStreamRequest, error) {
	if len(r.unsent) == 0 {
		return nil, io.EOF
	}
	chunk := &pb.ValidateStreamRequest_Chunk{Chunk: r.unsent}
	r.unsent = nil
	return &pb.ValidateStreamRequest{Event: chunk}, nil
}

func (r *replay) Send(message *pb.ValidateStreamResponse) error {
	switch event := message.GetEvent().(type) {
	case *pb.ValidateStreamResponse_Head:
		r.result.head = event.Head
	case *pb.ValidateStreamResponse_Release:
		r.result.body = append(r.result.body, event.Release...)
	case *pb.ValidateStreamResponse_Violation:
		r.result.violations = append(r.result.violations, event.Violation)
	case *pb.ValidateStreamResponse_Note:
		r.result.notes = append(r.result.notes, event.Note)
	case *pb.ValidateStreamResponse_Summary:
		r.result.summary = event.Summary
	}
	return nil
}
