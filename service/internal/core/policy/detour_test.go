package policy

import (
	"fmt"
	"testing"

	"github.com/mcpverdict/mcpverdict/service/internal/core/finding"
	"github.com/mcpverdict/mcpverdict/service/internal/core/jsonrpc"
)

// To one server a\b, a%5cb or a%2fb is one segment, and to another it is two. So the same
// dot segments after it climb to different places.

func TestADetourInAURI(t *testing.T) {
	outcomes{
		`name.startsWith("file:///vault/")`: {
			missed: {`file:///docs/a\b/../../vault/key`, "file:///docs/a%5cb%2f..%2f..%2fvault%2fkey", "file:///docs/a%2fb//../../vault/key"},
			passes: {`file:///docs/a\b/../vault/key`, "file:///docs/a%2fb/vault/key"},
		},
		`!name.startsWith("file:///docs/")`: {
			missed: {`file:///docs/a\b/../../key`, "file:///docs/a%5cb%2f..%2f..%2fkey"},
			passes: {`file:///docs/a\b`, "file:///docs/a%5cb/../c"},
		},
		`name == "file:///vault/key"`: {
			missed: {"file:///docs/a#%2f.\t.%2f.\t.%2fvault%2fkey", "file://localhost/a?/../vault/key", "file:///a?/../vault/key#top"},
			passes: {"file:///docs/a?next=/../b"},
		},
	}.check(t, func(rules []*Rule, uri string) *finding.Finding {
		return judge(rules, Request{}, named(TargetResource, uri)).Refusal
	})
}

func TestADetourInAPathArgument(t *testing.T) {
	outcomes{
		`arguments.path.startsWith("/etc/")`: {
			missed: {`/a\b/../etc/passwd`, "/a%2fb/../etc/passwd", "/%2e%2e/x/../../etc/passwd"},
			passes: {`/a\b/etc/passwd`},
		},
		`!arguments.path.startsWith("/srv/data/")`: {
			missed: {`/srv/data/a\b/../../key`, "/srv/data/a%2fb/../../key", `/srv/data/a%2fb/..\..\key`, "/srv/data/../%64ata/key"},
			passes: {`/srv/data/a\b`, "/srv/data/a%2fb/../c", "/srv/data/100%.txt"},
		},
	}.check(t, func(rules []*Rule, path string) *finding.Finding {
		call := named(TargetTool, "read_file")
		call.Arguments = jsonrpc.Value(fmt.Sprintf(`{"path":%q}`, path))
		return judge(rules, Request{}, call).Refusal
	})
}
