package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
)

// StartEverythingServer runs the Go SDK's conformance server and returns its
// host:port. Revision 2026-07-28 needs it stateless, and earlier ones do not.
func StartEverythingServer(t testing.TB, stateless bool) string {
	t.Helper()
	address := FreeAddress(t)
	program := Program(t, Path(".tools", "bin", "everything-server"))
	Start(t, exec.Command(program, "-http", address, fmt.Sprint("-stateless=", stateless))).AwaitListening(address)
	return address
}

// Checks holds the results of a conformance run by "scenario/check id". An id
// can occur several times in a scenario.
type Checks map[string][]Check

// Check is one result of the conformance suite.
type Check struct {
	ID, Status, ErrorMessage string
}

// Passed counts the successes under key.
func (c Checks) Passed(key string) int {
	passed := 0
	for _, check := range c[key] {
		if check.Status == "SUCCESS" {
			passed++
		}
	}
	return passed
}

var scenarioDirectory = regexp.MustCompile(`^server-|-\d{4}-\d\d-\d\dT.*$`)

// Conformance runs the official suite for one revision against the server at url.
func Conformance(t testing.TB, url, revision string) Checks {
	t.Helper()
	node := Program(t, Path(".tools", "node", "bin", "node"), "node")
	suite := Program(t, Path(".tools", "conformance", "node_modules", ".bin", "conformance"))
	directory := t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 4*Patience)
	defer cancel()
	// The exit code says only that some check failed, which the results say better.
	output, err := exec.CommandContext(ctx, node, suite, "server", "--url", url, "--requirements", revision, "--output-dir", directory).CombinedOutput()
	files, _ := filepath.Glob(filepath.Join(directory, "*", "checks.json"))
	if len(files) == 0 || ctx.Err() != nil {
		t.Fatalf("the conformance suite did not finish (%v); `make test-tools` installs what it needs:\n%s", err, output)
	}
	checks := Checks{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var results []Check
		if err := json.Unmarshal(content, &results); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		scenario := scenarioDirectory.ReplaceAllString(filepath.Base(filepath.Dir(file)), "")
		for _, check := range results {
			key := scenario + "/" + check.ID
			checks[key] = append(checks[key], check)
		}
	}
	return checks
}
