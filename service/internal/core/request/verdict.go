package request

import (
	"net/http"
	"slices"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

// findCommon keeps the routing fields on which all messages agree.
func (j *Judge) findCommon() *finding.Finding {
	common, others := &j.result.Common, j.result.Messages[1:]
	if *common = j.result.Messages[0]; len(others) == 0 {
		return nil
	}
	common.Kind, common.ID, common.Params = 0, "", slices.Clone(common.Params)
	for _, other := range others {
		if other.Method != common.Method {
			common.Method = ""
		}
		if !other.HasName || other.Name != common.Name {
			common.Name, common.HasName = "", false
		}
		common.Params = slices.DeleteFunc(common.Params, func(param Param) bool {
			return !slices.ContainsFunc(other.Params, func(p Param) bool { return p.Header == param.Header && p.Value == param.Value })
		})
	}
	// 42.0 is true of the integer 42 and of the string "42.0", yet no one spelling is.
	for _, line := range j.headers.params {
		if !slices.ContainsFunc(common.Params, func(p Param) bool { return p.Header == line.name }) {
			return j.aboutHeader(line.name, finding.HeaderMismatch, "mirrors different values in the members of the batch")
		}
	}
	return nil
}

// writeEdits gives each checked routing header its one line and spelling.
func (j *Judge) writeEdits() {
	edits, common := &j.result.Edits, &j.result.Common
	set := func(name, value string) { edits.Set = append(edits.Set, header.Field{Name: name, Value: value}) }
	if j.headers.version.present() {
		set(header.Version, j.headers.version.value)
	}
	if common.Method != "" {
		set(header.Method, common.Method)
	}
	if common.HasName {
		set(header.Name, header.Encode(common.Name))
	}
	for _, param := range common.Params {
		set(param.Header, header.Encode(param.Value))
	}
	if j.sessionless() {
		edits.Remove = append(edits.Remove, header.SessionID, header.LastEventID)
		edits.Remove = append(edits.Remove, j.headers.disguisedSession...)
	}
}

func (j *Judge) writeExchange() {
	next := &j.result.Exchange
	next.Kind, next.Version = j.exchangeKind(), j.result.Version
	for _, envelope := range j.envelopes {
		if envelope.Kind == jsonrpc.Request {
			next.Pending = append(next.Pending, mcp.Pending{ID: envelope.ID, Method: envelope.Method})
		}
	}
}

func (j *Judge) exchangeKind() mcp.StreamKind {
	switch h := &j.headers; {
	case j.httpMethod == http.MethodPost:
		return mcp.Post
	case j.httpMethod != http.MethodGet:
		return mcp.PassThrough
	case h.lastEventID.present():
		return mcp.Resume
	case !h.sessionID.present() && !h.version.present():
		return mcp.HTTPSSE
	default:
		return mcp.Listen
	}
}
