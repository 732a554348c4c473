package node

import (
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// wakePromptly asks Linux 6.12 or later to run this process as soon as it wakes. A real
// client has a machine of its own, and does not wait out the server's turn on a core.
func wakePromptly() {
	threads, _ := os.ReadDir("/proc/self/task") // later threads inherit the setting
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		_ = unix.SchedSetAttr(id, &unix.SchedAttr{Runtime: uint64(100 * time.Microsecond)}, 0) // without it, latencies only look worse
	}
}
