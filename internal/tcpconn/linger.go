package tcpconn

import (
	"net"
	"time"
)

const lingerStep = 500 * time.Millisecond

// AtRest reports whether every answer has been written, and none is to come without new input.
func (c *Conn) AtRest() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	idle, ending := c.core.State()
	return idle && !ending && !c.writing
}

// Linger half-closes conn, and calls done when it is safe to close the rest or
// limit has passed. Input that meets a closed socket resets the connection,
// which destroys the answers that the kernel has yet to deliver.
func Linger(conn net.Conn, limit time.Duration, done func()) {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
	deadline := time.Now().Add(limit)
	var look func()
	look = func() {
		if delivering(conn) && time.Now().Before(deadline) {
			time.AfterFunc(lingerStep, look)
		} else {
			done()
		}
	}
	time.AfterFunc(lingerStep, look)
}
