//go:build race

package harness

// A test that is built with -race runs a binary that is too. The poison tag overwrites
// pooled bytes on release, so that a later use of them shows in what the service sends.
const binaryName = "mcpverdict-race"

var buildFlags = []string{"-race", "-tags=poison"}
