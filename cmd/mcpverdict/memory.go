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
	chosen := os.Getenv("GOMEMLIMIT") != ""
	room := debug.SetMemoryLimit(-1)
	if container, err := memlimit.FromCgroup(); err == nil && !chosen {
		room = int64(min(container, math.MaxInt64) / 10 * 8)
	}
	if maxHeld == 0 {
		// The rest is for garbage, for gRPC's buffers and for the streams themselves.
		maxHeld = int(min(service.DefaultMaxHeld, room/3))
	}
	if !chosen {
		// Even with no container, garbage must not grow to four times a full budget.
		debug.SetMemoryLimit(min(room, int64(maxHeld)*3/2+512<<20))
	}
	return maxHeld
}
