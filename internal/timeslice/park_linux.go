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
	b, ok := doorbells.Get().(*doorbell)
	if !ok {
		b = newDoorbell()
	}
	if b != nil && b.wait() == nil {
		doorbells.Put(b)
	}
}

// doorbells holds one for each goroutine that parks at once. The collector closes the others.
var doorbells sync.Pool

// A doorbell is an eventfd. It is never read: the poller is edge-triggered, so each write is an event.
type doorbell struct {
	conn syscall.RawConn
	step func(fd uintptr) (done bool)
	rung bool
	one  [8]byte
}

// newDoorbell returns nil if the process has no descriptor to spare.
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

func (b *doorbell) wait() error {
	b.rung = false
	return b.conn.Read(b.step)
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
