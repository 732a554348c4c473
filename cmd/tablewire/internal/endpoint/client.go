package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"strings"
	"sync/atomic"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

// maxTableBytes accepts any table, since a request states its own limit.
const maxTableBytes = datatable.MaxTableBytes

type querier interface {
	Query(context.Context, *sched.Request) (*datatable.Table, error)
	Stream(context.Context, *sched.Request) iter.Seq2[*datatable.Table, error]
}

// A Client sends requests to one URL. It is safe for concurrent use.
type Client struct {
	url     URL
	querier querier
	conn    io.Closer
	// dialFailure is the last dial's error, for a querier that does not pass it on.
	dialFailure atomic.Pointer[net.OpError]
}

// NewClient returns a client that connects with its first request. Without TLS, secure is nil.
func NewClient(url URL, secure *tls.Config) (*Client, error) {
	client, err := url.Transport.newClient(url, secure)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", url, err)
	}
	client.url = url
	return client, nil
}

// Close ends the client's connections.
func (c *Client) Close() error { return c.conn.Close() }

// Fetch lends visit each table of the result: one if whole, and otherwise the
// blocks of a stream. A partial result is visited, and is an error too.
func (c *Client) Fetch(ctx context.Context, req *sched.Request, whole bool, visit func(*datatable.Table) error) error {
	handle := func(table *datatable.Table, err error) error {
		if table != nil {
			if err := visit(table); err != nil {
				return err
			}
		}
		return c.explain(err)
	}
	if whole {
		table, err := c.querier.Query(ctx, req)
		defer table.Release()
		return handle(table, err)
	}
	for table, err := range c.querier.Stream(ctx, req) {
		if err := handle(table, err); err != nil {
			return err
		}
	}
	return nil
}

// explain says which server an error is about, unless that server sent it or it says so already.
func (c *Client) explain(err error) error {
	if _, fromServer := errors.AsType[datatable.Exception](err); err == nil || fromServer {
		return err
	}
	failure := c.dialFailure.Load()
	if failure == nil {
		failure, _ = errors.AsType[*net.OpError](err)
	}
	if failure != nil && failure.Op == "dial" {
		return fmt.Errorf("cannot connect to %v: %w", c.url, rootCause(failure))
	}
	if strings.Contains(err.Error(), c.url.Address) {
		return err
	}
	return fmt.Errorf("%v: %w", c.url, err)
}
