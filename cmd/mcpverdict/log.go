package main

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/mcpverdict/mcpverdict/service"
)

// logFlushTimeout is how long an exit waits for whoever reads stderr.
const logFlushTimeout = 2 * time.Second

// startLog sends all that the process logs to stderr, whose reader may stall or leave.
func startLog() *service.Log {
	// Go dies of a write to a closed stderr unless the signal is asked for. Ignoring it would
	// do too, but child processes would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	log := service.NewLog(os.Stderr)
	log.CaptureLibraries()
	return log
}
