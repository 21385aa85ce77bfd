package harness

import (
	"fmt"
	"os"
	"strings"
)

// PeakMemory returns the highest RSS that the process has had, in bytes. It needs Linux.
func (p *Process) PeakMemory() int {
	p.t.Helper()
	state, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	if err != nil {
		p.t.Fatal(err)
	}
	var kibibytes int
	_, line, _ := strings.Cut(string(state), "VmHWM:")
	if _, err := fmt.Sscan(line, &kibibytes); err != nil {
		p.t.Fatal(err)
	}
	return kibibytes << 10
}
