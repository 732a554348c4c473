package sched

import (
	"syscall"
	"time"
	"unsafe"
)

const hasThreadClock = true

// threadTime returns the CPU time that the calling thread has used.
func threadTime() time.Duration {
	const clockThreadCPUTime = 3
	var now syscall.Timespec
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockThreadCPUTime, uintptr(unsafe.Pointer(&now)), 0) // which fails only for a bad clock or address
	return time.Duration(now.Nano())
}
