package harness

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// Reload sends SIGHUP, unless the process has exited. Any goroutine may call it.
func (p *Process) Reload() { _ = p.command.Process.Signal(syscall.SIGHUP) }

// Freeze stops the process as a hang would, with its connections left open.
func (p *Process) Freeze() {
	p.t.Helper()
	p.Signal(syscall.SIGSTOP)
	p.Await("the process to stop", func() bool {
		state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID())) // Await notices an exit.
		return strings.Contains(string(state), "State:\tT")
	})
}
