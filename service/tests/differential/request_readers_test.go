package differential

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"testing"

	"github.com/mcpverdict/mcpverdict/tests/harness"
)

const versionKey = "io.modelcontextprotocol/protocolVersion"

// fields is what a parser found in one message. A value is a letter for its type and
// then its text: s for a string, v for a boolean or a whole number, ? for anything else.
// One that is absent or null is empty.
type fields map[string]string

// A body's reading is nil if the parser fails.
func requestReaders(t *testing.T) []reader[[]byte, []fields] {
	paths, err := json.Marshal(map[string][]string{
		"method": {"method"}, "name": {"params", "name"}, "uri": {"params", "uri"}, "taskId": {"params", "taskId"},
		"version": {"params", "_meta", versionKey},
		"zone":    {"params", "arguments", "zone"}, "shard": {"params", "arguments", "shard"}, "fresh": {"params", "arguments", "fresh"},
		"tenant": {"params", "arguments", "scope", "tenant"}, "job-queue": {"params", "arguments", "queue"},
	})
	must(t, err)
	return []reader[[]byte, []fields]{
		{"Go", func(bodies [][]byte) (readings [][]fields) {
			for _, body := range bodies {
				readings = append(readings, readIntoStructs(body))
			}
			return readings
		}},
		{"Python", script[[]byte, []fields](t, python(t), "read_requests.py", string(paths))},
		{"Node", script[[]byte, []fields](t, node(t), "read-requests.mjs", string(paths))},
		{"Jackson", process[[]byte, []fields](t, harness.PeerJava(t, "JacksonRequests", string(paths)))},
		{"serde_json's Value", process[[]byte, []fields](t, harness.PeerRust(t, "serde-requests", "values"))},
		{"serde's derive", process[[]byte, []fields](t, harness.PeerRust(t, "serde-requests", "structs"))},
	}
}

// goMessage takes any type at its leaves, so that it fails to parse as seldom as it can.
type goMessage struct {
	Method any
	Params struct {
		Name, URI, TaskID any
		Meta              struct {
			Version any `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
		Arguments struct {
			Zone, Shard, Fresh, Queue any
			Scope                     struct{ Tenant any }
		}
	}
}

func readIntoStructs(body []byte) []fields {
	messages := make([]goMessage, 1)
	var target any = &messages[0]
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		target = &messages
	}
	// A decoder stops after the first value, so it reads more bodies than Unmarshal does.
	if json.NewDecoder(bytes.NewReader(body)).Decode(target) != nil {
		return nil
	}
	reading := []fields{}
	for _, m := range messages {
		p, a := m.Params, m.Params.Arguments
		reading = append(reading, fields{
			"method": typed(m.Method), "name": typed(p.Name), "uri": typed(p.URI), "taskId": typed(p.TaskID), "version": typed(p.Meta.Version),
			"zone": typed(a.Zone), "shard": typed(a.Shard), "fresh": typed(a.Fresh), "tenant": typed(a.Scope.Tenant), "job-queue": typed(a.Queue),
		})
	}
	return reading
}

func typed(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return "s" + v
	case bool:
		return "v" + strconv.FormatBool(v)
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1e18 {
			return "v" + strconv.FormatInt(int64(v), 10)
		}
	}
	return "?"
}
