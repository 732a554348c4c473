package serve

import (
	"fmt"
	"time"

	"github.com/tablewire/tablewire/sched"
)

// Defaults that every server shares.
const (
	DefaultReadTimeout    = 30 * time.Second
	DefaultWriteTimeout   = 30 * time.Second
	DefaultMaxInFlight    = 1024
	DefaultMaxConnections = 1 << 16
)

// MaxRefusals is how many connections past the limit are told why, at one time.
// That takes a moment each, so any more are just closed.
const MaxRefusals = 64

// TooManyConnections is the refusal of a connection past the limit.
func TooManyConnections(limit int) error {
	return fmt.Errorf("%w: the server has its limit of %d connections", sched.ErrOverloaded, limit)
}

// TooManyRequests is the refusal of a request past its connection's limit.
func TooManyRequests(limit int) error {
	return fmt.Errorf("%w: the connection has its limit of %d requests in flight", sched.ErrOverloaded, limit)
}
