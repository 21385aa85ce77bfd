package differential

import (
	"bytes"
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/header"
	"github.com/mcpverdict/mcpverdict/service/internal/core/mcp"
	"github.com/mcpverdict/mcpverdict/service/internal/core/response"
)

func TestNoClientSeesTwoResponses(t *testing.T) {
	r, clients := begin(t), responseReaders(t)
	for batch := range batches(r, dice.served) {
		raw, guarded := make([]stream, len(batch)), make([]stream, len(batch))
		for i, s := range batch {
			raw[i], guarded[i] = s.stream, r.guard(s)
		}
		for _, client := range clients {
			for i, ids := range client.read(guarded) {
				r.count("guarded, and "+client.name+" sees a response in "+raw[i].framing(), len(ids) > 0)
				if repeats(ids) {
					r.fault("%s sees the ids %#v\nin %q\nfrom %q\non %+v", client.name, ids, guarded[i].Body, raw[i].Body, batch[i].exchange)
				}
			}
		}
		if r.counts["inputs"] <= controls {
			r.countUnguarded(raw, clients)
		}
	}

	r.atLeast(r.counts["inputs"]/4, "guarded, with an answer of the server's delivered")
	for _, client := range clients {
		for _, framing := range []string{header.EventStream, header.JSON, "stdio"} {
			r.atLeast(r.counts["inputs"]/200, "guarded, and %s sees a response in %s", client.name, framing)
		}
		r.atLeast(1, "unguarded, and %s sees two in %s", client.name, header.EventStream)
		r.atLeast(1, "unguarded, and %s sees two in stdio", client.name)
	}
	// The other two read no array in a JSON body.
	r.atLeast(1, "unguarded, and TypeScript sees two in %s", header.JSON)
}

// countUnguarded shows that the check can fail.
func (r *run) countUnguarded(streams []stream, clients []reader[stream, []any]) {
	r.counts["unguarded"] += len(streams)
	for _, client := range clients {
		for i, ids := range client.read(streams) {
			r.count("unguarded, and "+client.name+" sees two in "+streams[i].framing(), repeats(ids))
		}
	}
}

func (s stream) framing() string { return cmp.Or(s.MediaType, "stdio") }

// repeats passes over integers beyond ±(2^53-1). The guard compares those exactly, while
// clients that round them number their own requests from 0 or 1.
func repeats(ids []any) bool {
	for i, id := range ids {
		if slices.Contains(ids[:i], id) && !isUnsafe(id) {
			return true
		}
	}
	return false
}

func isUnsafe(id any) bool {
	switch number := id.(type) {
	case int64:
		return isUnsafe(float64(number))
	case float64:
		return number <= -1<<53 || number >= 1<<53
	}
	return false
}

// guard sends a stream through a guard, cut anywhere, with pauses shorter and longer than its windows.
func (r *run) guard(s served) stream {
	d, now, out := s.dice, time.Unix(1e9, 0), &output{}
	rules := &response.Settings{Limits: mcp.DefaultLimits()}
	if d.oneIn(15) {
		rules.Limits.ResponseFrame = 40 + d.IntN(80)
	}
	g := response.New(rules, response.Start{Expectation: s.exchange, Headers: []header.Field{{Name: header.ContentType, Value: s.MediaType}}},
		response.Deps{Sink: out, Now: func() time.Time { return now }})
	defer g.Stop()
	for rest, longest := s.Body, pick(d, 3, 40, 200, 5000); len(rest) > 0; {
		size := min(len(rest), 1+d.IntN(longest))
		must(r.T, g.Write(rest[:size]))
		if rest = rest[size:]; d.oneIn(4) {
			now = now.Add(pick(d, time.Millisecond, 200*time.Millisecond, 6*time.Second))
			must(r.T, g.Tick())
		}
	}
	summary, err := g.Close(nil)
	must(r.T, err)
	r.count("guarded, with an answer of the server's delivered", summary.Delivered > 0)
	r.count("guarded, with a violation", summary.Violations > 0)
	return stream{s.MediaType, append([]byte{}, out.Bytes()...)}
}

type output struct{ bytes.Buffer }

func (o *output) Release(data []byte) error {
	_, err := o.Write(data)
	return err
}

func (*output) Violation(*finding.Finding) error { return nil }
func (*output) Note(*finding.Finding) error      { return nil }
