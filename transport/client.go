package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"iter"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// ErrClientClosed is the error of calls on a [Client] that was closed.
var ErrClientClosed = errors.New("transport: client closed")

// maxIdleConns is how many connections of finished streams a client keeps.
const maxIdleConns = 8

// A Client sends requests to one server. Only Address is required. It is safe
// for concurrent use, and its fields must not change after the first call.
//
// It connects when it has to, and so again after a server restarts. It never
// sends a request twice: a call whose connection fails returns the error.
type Client struct {
	// Address is host:port, or the path of a Unix socket.
	Address string
	// Network is as for [net.Dial]. Empty means "tcp".
	Network string
	// TLS, if set, makes every connection speak TLS.
	TLS *tls.Config
	// MaxTableBytes is the largest table accepted: a whole response, or one
	// block of a stream. Zero means 1 GiB.
	//
	// It is all that bounds a whole response while that arrives, since the context's account
	// is charged only once it is complete. A stream is charged page by page.
	MaxTableBytes int
	// Token, if set, goes with every request, for the server's
	// [sched.Intake.Authenticate]. Without TLS it travels as plain text.
	Token string

	pingInterval time.Duration // zero for no pings

	mu     sync.Mutex
	lanes  [wire.Lanes]lane
	idle   []*clientConn
	all    map[*clientConn]struct{}
	closed bool
}

// A lane is the shared connection for the whole responses of one priority. Priorities are
// kept apart because a large frame, once begun, delays all that follow it.
type lane struct {
	conn    *clientConn
	dialing chan struct{} // closed when the dial of conn ends
	failure error         // of the last dial
}

// Query returns the whole response as one table, for the caller to release. Its
// pages are charged to the account in ctx, if there is one.
//
// An error that the server sent matches the server's own with errors.Is. A
// partial result gives both a table and an error, so release the table whatever
// the error is; releasing nil is harmless.
func (c *Client) Query(ctx context.Context, req *sched.Request) (*datatable.Table, error) {
	conn, err := c.sharedConn(ctx, &c.lanes[wire.Lane(req)])
	if err != nil {
		return nil, err
	}
	// A table that is too large for us would cost the others their connection,
	// so have the server refuse it.
	limited := *wire.WithToken(req, c.Token)
	wire.LimitSize(&limited, int64(c.maxTableBytes()))
	x, err := conn.send(ctx, &limited, wire.Answer)
	if err != nil {
		return nil, err
	}
	table, _, err := x.receive(ctx)
	if err != nil {
		x.abandon()
		return nil, err
	}
	x.recycle()
	return wire.Whole(table)
}

// Stream yields the response block by block, on a connection of its own. Each
// table is released when its turn of the loop ends; Retain keeps it.
//
// The last table has no rows, and its Notes hold the closing statistics. A
// stream that fails, or is cut short, ends with an error instead. Leaving the
// loop early cancels the request.
func (c *Client) Stream(ctx context.Context, req *sched.Request) iter.Seq2[*datatable.Table, error] {
	return func(yield func(*datatable.Table, error) bool) {
		conn, err := c.ownConn(ctx)
		if err != nil {
			yield(nil, err)
			return
		}
		complete := false
		defer func() { c.putBack(conn, complete) }()
		x, err := conn.send(ctx, wire.WithToken(req, c.Token), wire.Stream)
		if err != nil {
			yield(nil, err)
			return
		}
		defer x.abandon()
		// The server should stop at once, even if the loop's body is busy.
		stop := context.AfterFunc(ctx, func() { conn.fail(ctx.Err()) })
		defer func() { complete = stop() && complete }()

		wire.Drain(func() (table *datatable.Table, last bool, err error) {
			table, complete, err = x.receive(ctx)
			return table, complete, err
		}, yield)
	}
}

// Close ends every connection. Calls in progress fail with [ErrClientClosed].
func (c *Client) Close() error {
	c.mu.Lock()
	all := c.all
	c.closed, c.all, c.idle = true, nil, nil
	c.mu.Unlock()
	for conn := range all {
		conn.fail(ErrClientClosed)
	}
	return nil
}

func (c *Client) maxTableBytes() int {
	return min(cmp.Or(c.MaxTableBytes, wire.DefaultMaxTableBytes), datatable.MaxTableBytes)
}

func (c *Client) sharedConn(ctx context.Context, l *lane) (*clientConn, error) {
	for ctx.Err() == nil {
		c.mu.Lock()
		conn, dialing := l.conn, l.dialing
		if conn != nil && conn.usable() {
			c.mu.Unlock()
			return conn, nil
		}
		if dialing == nil {
			l.dialing = make(chan struct{})
			c.mu.Unlock()
			conn, err := c.dial(ctx)
			c.mu.Lock()
			close(l.dialing)
			l.conn, l.dialing, l.failure = conn, nil, err
			c.mu.Unlock()
			return conn, err
		}
		c.mu.Unlock()
		select {
		case <-dialing:
			c.mu.Lock()
			err := l.failure
			c.mu.Unlock()
			if c.pingInterval > 0 && fate.IsDisconnected(err) {
				return nil, err // or each caller in turn would wait for a silent server
			}
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (c *Client) ownConn(ctx context.Context) (*clientConn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	c.idle = slices.DeleteFunc(c.idle, func(conn *clientConn) bool { return !conn.usable() })
	if last := len(c.idle) - 1; last >= 0 {
		defer c.mu.Unlock()
		conn := c.idle[last]
		c.idle = slices.Delete(c.idle, last, last+1)
		return conn, nil
	}
	c.mu.Unlock()
	return c.dial(ctx)
}

func (c *Client) putBack(conn *clientConn, reusable bool) {
	c.mu.Lock()
	reusable = reusable && !c.closed && len(c.idle) < maxIdleConns
	if reusable {
		c.idle = append(c.idle, conn)
	}
	c.mu.Unlock()
	if !reusable {
		conn.fail(net.ErrClosed)
	}
}

func (c *Client) dial(ctx context.Context) (*clientConn, error) {
	conn, err := c.connect(ctx)
	if err == nil && c.pingInterval > 0 {
		err = conn.greet(ctx)
		if errors.Is(err, context.DeadlineExceeded) {
			err = fmt.Errorf("transport: connecting to %s: %w", c.Address, err)
		}
	}
	if err != nil {
		return nil, unsent(err)
	}
	return conn, nil
}

// unsent marks err as that of a request that was never sent. It does not wrap the errors
// that a caller may compare with ==.
func unsent(err error) error {
	if slices.Contains([]error{ErrClientClosed, context.Canceled, context.DeadlineExceeded}, err) {
		return err
	}
	return fate.NeverRan(err)
}

func (c *Client) connect(ctx context.Context) (*clientConn, error) {
	c.mu.Lock()
	closed := c.closed
	c.mu.Unlock()
	if closed {
		return nil, ErrClientClosed
	}
	dialer := &net.Dialer{Timeout: c.pingInterval}
	dial := dialer.DialContext
	if c.TLS != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: c.TLS}).DialContext
	}
	socket, err := dial(ctx, cmp.Or(c.Network, "tcp"), c.Address)
	if deadline, ok := ctx.Deadline(); err != nil && ok && !time.Now().Before(deadline) {
		// The socket's own timer may have fired before the context's.
		return nil, fmt.Errorf("transport: connecting to %s: %w", c.Address, context.DeadlineExceeded)
	} else if c.pingInterval > 0 && errors.Is(err, context.DeadlineExceeded) {
		// It must not look like the caller's deadline, after which there is no retry.
		return nil, fate.Disconnected(fmt.Errorf("transport: could not connect to %s within %v", c.Address, c.pingInterval))
	} else if err != nil {
		return nil, fate.Disconnected(fmt.Errorf("transport: %w", err))
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		closeNow(socket)
		return nil, ErrClientClosed
	}
	if c.all == nil {
		c.all = make(map[*clientConn]struct{})
	}
	conn := newClientConn(socket, c.Address, c.maxTableBytes())
	conn.pingInterval = c.pingInterval
	c.all[conn] = struct{}{}
	go conn.writeRequests()
	go func() {
		conn.readResponses()
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.all, conn)
	}()
	return conn, nil
}
