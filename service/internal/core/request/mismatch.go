package request

import (
	"github.com/mcpverdict/mcpverdict/service/internal/core/catalog"
	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// refuse reads the body for its id, even if the mismatch lay in the headers.
func (j *Judge) refuse(mismatch *finding.Finding) {
	if !j.scanned && !j.request.Cut && len(j.request.Body) <= jsonrpc.MaxSize {
		j.scan()
	}
	mismatch.For(j.soleID())
	if len(j.scanner.Messages) == 1 {
		j.describe(mismatch, call{Message: &j.scanner.Messages[0]})
	}
	j.result.Mismatch, j.result.Reply, j.result.Edits = mismatch, mismatch.Reply(), header.Edits{}
	if mismatch.Reason == finding.MethodNotAllowed {
		j.result.Reply.Headers = append(j.result.Reply.Headers, header.Field{Name: "allow", Value: j.allowedMethods()})
	}
}

// soleID returns the body's id if it has exactly one that can be read.
func (j *Judge) soleID() (id string) {
	if len(j.scanner.Messages) > 1 && len(j.scanner.Messages) == j.rules.Limits.Batch {
		return "" // there may be more, unread
	}
	for i := range j.scanner.Messages {
		if message := &j.scanner.Messages[i]; message.MayHave(jsonrpc.FieldID) {
			next := message.ReadableID(j.rules.Limits.ID)
			if next == "" || id != "" {
				return ""
			}
			id = next
		}
	}
	return id
}

// describe says which call was refused, even if no step had got as far as reading it.
func (j *Judge) describe(mismatch *finding.Finding, c call) {
	about := &j.result.Common
	about.Method, _ = c.Get(jsonrpc.FieldMethod).Text()
	c.findNameSource(about.Method)
	about.Name, about.HasName = c.Get(c.source).Text()
	if about.ID = mismatch.ID; mismatch.Pointer == "" {
		addBodyValue(mismatch, c, about.Method, j.rules.Tools)
	}
}

// addBodyValue sets what the body says beside a header that was refused before
// the two were compared.
func addBodyValue(mismatch *finding.Finding, c call, method string, tools *catalog.Catalog) {
	show := func(pointer string, value jsonrpc.Value) {
		if text, isText := value.Text(); isText {
			mismatch.At(pointer).WithValue(text)
		} else if value != "" {
			mismatch.At(pointer).WithValue(string(value))
		}
	}
	sources := map[string]jsonrpc.Field{header.Version: jsonrpc.FieldVersion, header.Method: jsonrpc.FieldMethod, header.Name: c.source}
	if field, ok := sources[mismatch.Header]; ok {
		show(c.Pointer(field.Path()), c.Get(field))
	}
	tool, _ := c.Get(jsonrpc.FieldName).Text()
	bindings, _ := tools.Bindings(tool)
	for _, binding := range bindings {
		if method == methodCallTool && binding.Header == mismatch.Header {
			value, _ := c.Argument(binding.Path)
			show(c.Pointer(binding.Pointer), value)
		}
	}
}
