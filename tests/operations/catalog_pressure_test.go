//go:build !race

// The race detector multiplies the memory that these tests measure.

package operations_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpverdict/mcpverdict/tests/harness"
)

func (s *service) wantPeakUnder(mebibytes int) {
	s.t.Helper()
	peak := s.PeakMemory() >> 20
	s.t.Logf("peak RSS: %d MiB", peak)
	if peak > mebibytes {
		s.t.Errorf("the peak RSS is %d MiB, want at most %d", peak, mebibytes)
	}
}

func TestAListThatDecodesToFifteenMebibytesStaysWithinTheBudget(t *testing.T) {
	t.Setenv("GOMEMLIMIT", "819MiB") // as in a container of 1 GiB
	fill := func(part string, size int) string { return strings.Repeat(part+",", size/(len(part)+1)) + part }
	branches := func(size int) string { return `{"name":"b","inputSchema":{"anyOf":[` + fill("{}", size) + `]}}` }
	for name, c := range map[string]struct{ tools, logged, verdict string }{
		"one schema":   {branches(15 << 20), "over 32 MiB", mismatch},
		"many schemas": {fill(branches(30<<10), 15<<20), "more memory than catalogs have left", unavailable},
		"many entries": {fill("{}", 15<<20), "more than 100000 tools", unavailable},
		"text":         {`{"name":"b","inputSchema":{},"description":"` + fill("word", 15<<20) + `"}`, "serving", mismatch},
	} {
		t.Run(name, func(t *testing.T) {
			hostile, honest := startTools(t, modern), startTools(t, modern, "a")
			hostile.listRaw(`{"tools":[` + zoneTool + `,` + c.tools + `]}`)
			s := serveConfig(t, live(hostile.url, "1h")+fmt.Sprintf("  honest: {tools: {url: %q}}\n", honest.url))
			s.awaitLog(c.logged)
			s.await(lie("", "a"), c.verdict)
			s.await(lie("honest", "a"), mismatch)
			for range 1000 {
				s.want(post("other", listBody), pass)
			}
			s.wantPeakUnder(500)
		})
	}
}

func TestProfilesShareRulesAndCatalogsAcrossAReload(t *testing.T) {
	t.Parallel()
	tools := startTools(t, modern, "a")
	path := harness.WriteFile(t, "config.yaml", "")
	config := []byte("x-rules: &rules\n")
	for i := range 50 {
		config = fmt.Appendf(config, "  - {name: r%d, deny: 'name == \"t%d\" && arguments.zone.startsWith(\"e\")'}\n", i, i)
	}
	config = append(config, "profiles:\n"...)
	for i := range 2000 {
		write(t, filepath.Join(filepath.Dir(path), fmt.Sprint(i, ".json")), "["+zoneTool+"]")
		config = fmt.Appendf(config, "  p%d: {rules: *rules, tools: {file: %d.json}}\n", i, i)
	}
	for i := range 100 {
		config = fmt.Appendf(config, "  live%d: {tools: {url: %q}}\n", i, tools.url)
	}
	write(t, path, string(config))
	s := serve(t, "--config", path)
	s.await(lie("live99", "a"), mismatch)
	if lists := tools.lists.Load(); lists > 2 { // The mismatch asks for a second.
		t.Errorf("the tools were listed %d times", lists)
	}
	s.Signal(syscall.SIGHUP)
	s.awaitSeries(reloads, 1)
	s.want(lie("p1999", "a"), mismatch)
	s.want(post("p1999", callBody("t49", `{"zone":"eu"}`)), denied)
	s.wantPeakUnder(300)
}
