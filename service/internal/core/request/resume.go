package request

import (
	"github.com/mcpverdict/mcpverdict/service/internal/core/eventtag"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
)

// RestoreEventID returns the one edit that shadow mode makes. A tag that was given out before
// the profile went into shadow mode means nothing to the server.
func RestoreEventID(fields []header.Field, limits mcp.Limits) header.Edits {
	values := header.Values(fields, header.LastEventID)
	if len(values) == 0 {
		return header.Edits{}
	}
	tag, isTag := eventtag.Parse(values[len(values)-1], limits)
	if !isTag {
		return header.Edits{}
	}
	return header.Edits{Set: []header.Field{{Name: header.LastEventID, Value: tag.ServerID}}}
}

// readEventTag reports false unless Last-Event-ID holds a tag and goes on to the server.
func (j *Judge) readEventTag() (eventtag.Tag, bool) {
	if !j.headers.lastEventID.present() || j.sessionless() {
		return eventtag.Tag{}, false
	}
	return eventtag.Parse(j.headers.lastEventID.value, j.settings.Limits)
}

// restoreEventID gives the server its own id in the place of a tag.
func (j *Judge) restoreEventID() {
	if tag, isTag := j.readEventTag(); isTag {
		j.result.Edits.Set = append(j.result.Edits.Set, header.Field{Name: header.LastEventID, Value: tag.ServerID})
	}
}

// expectFromTag lets a resumed stream answer only what its tag says is owed.
func (j *Judge) expectFromTag() {
	tag, isTag := j.readEventTag()
	next := &j.result.Expectation
	if !isTag || next.Kind != mcp.Resume {
		return
	}
	next.ResumedFrom = tag.ServerID
	next.Pending = append(next.Pending, tag.Owed...)
	if len(tag.Owed) == 0 {
		next.Kind = mcp.Listen
	}
}
