package goclient_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpverdict/mcpverdict/tests/harness"
)

const program = `package main

import (
	"context"
	"fmt"
	"os"

	"github.com/mcpverdict/mcpverdict/clients/go"
)

func main() {
	client, err := mcpverdict.New(os.Args[1], mcpverdict.Options{})
	if err != nil {
		panic(err)
	}
	verdict, refusal := client.Validate(context.Background(), mcpverdict.Request{Body: []byte(os.Args[2])})
	if refusal != nil {
		panic(refusal.Cause)
	}
	fmt.Print(verdict.Messages[0].GetName())
}
`

func shell(t *testing.T, directory, script string, environment ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir, command.Env, command.Stderr = directory, append(os.Environ(), environment...), t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// installAndCall follows the README in a new module, and runs a program there.
func installAndCall(t *testing.T, source string) {
	t.Helper()
	directory := filepath.Dir(harness.WriteFile(t, "main.go", program))
	// With the sums at hand, the go command has no need of the checksum database.
	shell(t, directory, `go mod init example.test/gateway; cp "$CLONE/go.sum" .; chmod u+w go.sum`+"\n"+readmeBlocks(t, "sh")[0], "CLONE="+source)
	if got := shell(t, directory, `go run . "$ADDRESS" "$BODY"`, "ADDRESS="+harness.Serve(t).GRPC, "BODY="+harness.CallBody); got != "purge" {
		t.Errorf("the program printed %q", got)
	}
}

func TestInstallsFromAClone(t *testing.T) {
	t.Parallel()
	installAndCall(t, harness.Path())
}

func TestInstallsFromAGitURL(t *testing.T) {
	t.Parallel()
	repository := t.TempDir()
	shell(t, repository, `mkdir clients; cp -R "$ROOT/clients/go" clients; cp "$ROOT/go.mod" "$ROOT/go.sum" "$ROOT/LICENSE" .
		git init -q; git add .; git -c user.name=test -c user.email=test@example.test commit -qm Release; git tag v0.0.1`,
		"ROOT="+harness.Path(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	// Only the download has its own module cache. That keeps a made-up version out
	// of the real one, and lets the build reuse the compiled dependencies.
	var module struct{ Dir string }
	if err := json.Unmarshal([]byte(shell(t, t.TempDir(), "go mod download -modcacherw -json github.com/mcpverdict/mcpverdict@v0.0.1",
		"GOMODCACHE="+t.TempDir(), "GOPRIVATE=github.com/mcpverdict", "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/mcpverdict/mcpverdict",
	)), &module); err != nil {
		t.Fatal(err)
	}
	if licence := harness.Must(os.ReadFile(filepath.Join(module.Dir, "LICENSE"))); !strings.Contains(string(licence), "Apache License") {
		t.Error("the module does not carry the Apache licence")
	}
	installAndCall(t, module.Dir)
}
