package main

import (
	"math"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/mcpverdict/mcpverdict/service"
)

// fitMemory sets the garbage collector for speed within the memory that there is, and
// returns the budget for traffic: maxHeld, or a default if that is zero. GOGC and
// GOMEMLIMIT win over it.
func fitMemory(maxHeld int) int {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	userSetLimit := os.Getenv("GOMEMLIMIT") != ""
	available := debug.SetMemoryLimit(-1)
	container, err := memlimit.FromCgroup()
	if err == nil && !userSetLimit {
		available = int64(min(container, math.MaxInt64) / 10 * 8)
	}
	if maxHeld == 0 {
		// The rest is for garbage, for gRPC's buffers and for the streams themselves.
		maxHeld = int(min(service.DefaultMaxHeld, available/3))
	}
	if !userSetLimit {
		// Even with no container, garbage must not grow to four times a full budget.
		debug.SetMemoryLimit(min(available, int64(maxHeld)*3/2+512<<20))
	}
	return maxHeld
}
