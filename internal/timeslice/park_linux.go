package timeslice

import (
	"encoding/binary"
	"os"
	"sync"
	"syscall"
)

// park waits in Go's network poller for an event that has already happened. The
// processor thus runs all that is runnable, polls, and comes straight back.
func park() {
	if bell == nil {
		return
	}
	if !bell.turn.TryLock() {
		// Another goroutine is parked, and the poll that wakes it will do for us too.
		bell.turn.RLock()
		bell.turn.RUnlock() //nolint:staticcheck // only the waiting is wanted
		return
	}
	defer bell.turn.Unlock()
	bell.rung = false
	_ = bell.conn.Read(bell.step) // if it fails, we have only not waited
}

// bell is opened at start-up, so that it does not look like a leak to tests, and exists
// even when descriptors have run out.
var bell = newDoorbell()

// A doorbell is an eventfd. It is never read: the poller is edge-triggered, so each write is an event.
type doorbell struct {
	conn syscall.RawConn
	step func(fd uintptr) (done bool)
	one  [8]byte

	turn sync.RWMutex
	rung bool
}

// newDoorbell returns nil if the system has none to give.
func newDoorbell() *doorbell {
	fd, _, errno := syscall.RawSyscall(syscall.SYS_EVENTFD2, 0, syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if errno != 0 {
		return nil
	}
	conn, err := os.NewFile(fd, "eventfd").SyscallConn()
	if err != nil {
		return nil
	}
	b := &doorbell{conn: conn}
	b.step = b.ring
	binary.NativeEndian.PutUint64(b.one[:], 1)
	return b
}

// ring is called before the wait, and again after it.
func (b *doorbell) ring(fd uintptr) (done bool) {
	if b.rung {
		return true
	}
	b.rung = true
	_, err := syscall.Write(int(fd), b.one[:])
	return err != nil
}
