//go:build !race

package harness

const binaryName = "mcpverdict"

var buildFlags []string
