//go:build unix && !linux

package child

import "syscall"

// dieWithParent leaves it to the watchdog.
func dieWithParent(*syscall.SysProcAttr) {}
