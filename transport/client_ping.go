package transport

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/internal/wire"
)

// pingID is given to no request.
const pingID = math.MinInt64

// ping queues a ping without waiting. If the queue is full it sends none, since the
// answers to those requests will show just as well that the server is alive.
func (c *clientConn) ping() {
	frame, _ := encodeFrame(context.Background(), wire.Ping(), pingID, wire.Answer) // it is valid UTF-8
	c.mu.Lock()
	c.begun++
	c.mu.Unlock()
	select {
	case c.requests <- outgoing{frame: frame}:
	default:
	}
}

// greet waits until the server has answered a ping, before any request is sent. The kernel
// accepts connections even for a server that is frozen or about to close its listener, and
// there would be no telling whether a request sent on one had run.
func (c *clientConn) greet(ctx context.Context) error {
	c.ping()
	select {
	case <-c.pongs:
		return nil
	case <-c.dead:
		return c.err
	case <-time.After(c.pingInterval):
		err := fate.Disconnected(fmt.Errorf("transport: %s did not answer a ping within %v", c.address, c.pingInterval))
		c.fail(err)
		return err
	case <-ctx.Done():
		c.fail(ctx.Err())
		return ctx.Err()
	}
}

// A pingingReader pings when a read has waited for an interval, and fails after
// another. Time in which the caller is not reading does not count.
type pingingReader struct{ conn *clientConn }

func (r pingingReader) Read(p []byte) (int, error) {
	c := r.conn
	for pinged := false; ; pinged = true {
		_ = c.socket.SetReadDeadline(time.Now().Add(c.pingInterval)) // Read reports a closed socket
		n, err := c.socket.Read(p)
		switch {
		case !errors.Is(err, os.ErrDeadlineExceeded):
			return n, err
		case n > 0:
			return n, nil
		case pinged:
			return 0, fmt.Errorf("the server did not answer a ping within %v", c.pingInterval)
		}
		c.ping()
	}
}
