package e2e

import (
	"testing"

	"github.com/mcpverdict/mcpverdict/tests/harness"
)

// The one tool of the everything-server that mirrors an argument.
const everythingTools = `[{"name":"test_x_mcp_header","inputSchema":{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}}]`

func TestConformanceIsAsGoodThroughEnvoy(t *testing.T) {
	harness.EachFilter(t, func(t *testing.T, filter string) {
		// The floors keep a broken direct run from making the comparison empty.
		for revision, floor := range map[string]int{modern: 160, legacy: 80} {
			t.Run(revision, func(t *testing.T) {
				// Each run has its own server, since the suite changes the server's state.
				direct := harness.Conformance(t, "http://"+harness.StartEverythingServer(t, revision == modern)+"/mcp", revision)
				envoy := harness.StartEnvoy(t, harness.EnvoyConfig{Example: filter + ".yaml", Ports: map[int]string{
					8080:  harness.StartEverythingServer(t, revision == modern),
					8081:  harness.StartUpstream(t, nil).Address,
					50051: harness.Serve(t, "--tools", harness.WriteFile(t, "tools.json", everythingTools)).GRPC,
				}})
				through := harness.Conformance(t, "http://"+envoy.Address+"/mcp", revision)

				var passedDirect, passedBoth int
				for key := range direct {
					passedDirect += direct.Passed(key)
					passedBoth += min(direct.Passed(key), through.Passed(key))
					if through.Passed(key) < direct.Passed(key) {
						t.Errorf("%s passes direct, but through Envoy gave %+v", key, through[key])
					}
				}
				t.Logf("%d checks pass direct, and %d of them through Envoy", passedDirect, passedBoth)
				if passedDirect < floor {
					t.Errorf("only %d checks pass direct, want at least %d", passedDirect, floor)
				}
			})
		}
	})
}
