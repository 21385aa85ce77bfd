package differential

import (
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/mcpverdict/mcpverdict/tests/harness"
)

// reader gives one reading for each input.
type reader[Input, Reading any] struct {
	name string
	read func([]Input) []Reading
}

func python(t *testing.T) string {
	return harness.Program(t, harness.Path(".tools", "python", "bin", "python"))
}

func node(t *testing.T) string {
	return harness.Program(t, harness.Path(".tools", "node", "bin", "node"), "node")
}

// script starts a process that answers each line, a JSON array of inputs, with a line of readings.
func script[Input, Reading any](t *testing.T, program string, arguments ...string) func([]Input) []Reading {
	return process[Input, Reading](t, exec.Command(program, arguments...))
}

// process is script for a command that is already made.
func process[Input, Reading any](t *testing.T, command *exec.Cmd) func([]Input) []Reading {
	command.Stderr = os.Stderr
	stdin, err := command.StdinPipe()
	must(t, err)
	stdout, err := command.StdoutPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill() // Fails only if the process is gone.
		_ = command.Wait()         // It reports the kill.
	})
	encoder, decoder := json.NewEncoder(stdin), json.NewDecoder(stdout)
	return func(batch []Input) (readings []Reading) {
		must(t, encoder.Encode(batch))
		if err := decoder.Decode(&readings); err != nil || len(readings) != len(batch) {
			t.Fatalf("%s gave %d readings of %d (%v); `make differential-tools` installs what it needs", command, len(readings), len(batch), err)
		}
		return readings
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
