// Package check is the door for saved traffic: it judges files and prints the answers.
package check

import (
	"context"
	"fmt"
	"io"

	"google.golang.org/protobuf/types/known/structpb"

	pb "github.com/mcpverdict/mcpverdict/clients/go/mcpverdictv1"
	"github.com/mcpverdict/mcpverdict/service/engine"
	"github.com/mcpverdict/mcpverdict/service/grpcapi"
	"github.com/mcpverdict/mcpverdict/service/request"
	"github.com/mcpverdict/mcpverdict/service/saved"
)

// Checker judges saved requests and responses under one profile.
type Checker struct {
	Engine  *engine.Engine
	Profile string
	// Claims are what the gateway is taken to have verified. They may be nil.
	Claims *structpb.Struct
	Out    io.Writer
	// JSON selects one object a line in place of text for people.
	JSON bool
}

// report is the answer for the request at one line of a file.
type report struct {
	file   string
	line   int
	answer *pb.ValidateResponse
	// response is nil if the file has none for the request.
	response *outcome
}

func (r report) passed() bool {
	return r.answer.GetVerdict() != nil && (r.response == nil || r.response.summary.GetValid())
}

// File prints an answer for each request and response in a file, and reports whether
// all of them passed. It prints nothing for a file that it cannot read to the end.
func (c Checker) File(name string, file io.Reader) (passed bool, err error) {
	requests, err := saved.Read(name, file)
	if err != nil {
		return false, err
	}
	passed = true
	for _, entry := range requests {
		r := report{file: name, line: entry.Line, answer: c.judge(entry)}
		if entry.Response != nil {
			if r.response, err = c.guard(r.answer.GetVerdict(), entry.Response); err != nil {
				return false, fmt.Errorf("%s:%d: %w", name, entry.Response.Line, err)
			}
		}
		passed = passed && r.passed()
		if err := c.print(r); err != nil {
			return false, fmt.Errorf("printing the answer: %w", err)
		}
	}
	return passed, nil
}

func (c Checker) call() *engine.Call {
	return c.Engine.Call(context.Background(), engine.DoorCheck, c.Profile)
}

func (c Checker) judge(entry saved.Request) *pb.ValidateResponse {
	decision := c.call().Judge(&request.Request{
		Method: entry.Method, Path: entry.Path, Headers: entry.Headers, Body: entry.Body,
		Claims: func() (*structpb.Struct, error) { return c.Claims, nil },
	})
	defer decision.Release()
	return grpcapi.Response(decision)
}

func (c Checker) print(r report) error {
	if c.JSON {
		return r.writeJSON(c.Out)
	}
	return r.writeText(c.Out)
}
