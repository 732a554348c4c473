package endpoint

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"iter"
	"net"
	"strings"
	"sync/atomic"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/failover"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/sched"
)

// maxTableBytes accepts any table, since a request states its own limit.
const maxTableBytes = datatable.MaxTableBytes

// A Client sends requests to one URL, or to any of several. It is safe for concurrent use.
type Client struct{ node failover.Node }

// Credentials are what a client shows its servers. The zero value is plain text, with no token.
type Credentials struct {
	TLS   *tls.Config
	Token string
	// Pinot and PinotFinalResults are as in grpcstream.Client.
	Pinot, PinotFinalResults bool
}

// A remote is the client of one URL, whose errors say which.
type remote struct {
	failover.Node
	url URL
	// dialFailure is the last dial's error, for a node that does not pass it on.
	dialFailure atomic.Pointer[net.OpError]
}

// NewClient returns a client that connects with its first request. Without TLS, secure is nil.
func NewClient(url URL, secure *tls.Config) (*Client, error) {
	return NewClientOf([]URL{url}, Credentials{TLS: secure})
}

// NewClientOf returns a client that fails over among urls. With only one, it sends each request once.
func NewClientOf(urls []URL, credentials Credentials) (*Client, error) {
	nodes := make([]failover.Node, len(urls))
	for i, url := range urls {
		r := &remote{url: url}
		if err := url.Transport.newClient(r, credentials, len(urls) == 1); err != nil {
			return nil, fmt.Errorf("%v: %w", url, err)
		}
		nodes[i] = r
	}
	if len(nodes) == 1 {
		return &Client{nodes[0]}, nil
	}
	all, err := failover.New(nodes, failover.Config{})
	if err != nil {
		return nil, err
	}
	return &Client{all}, nil
}

// Close ends the client's connections.
func (c *Client) Close() error { return c.node.Close() }

// Fetch lends visit each table of the result: one if whole, and otherwise the
// blocks of a stream. A partial result is visited, and is an error too.
func (c *Client) Fetch(ctx context.Context, req *sched.Request, whole bool, visit func(*datatable.Table) error) error {
	handle := func(table *datatable.Table, err error) error {
		if table != nil {
			if err := visit(table); err != nil {
				return err
			}
		}
		return err
	}
	if whole {
		table, err := c.node.Query(ctx, req)
		defer table.Release()
		return handle(table, err)
	}
	for table, err := range c.node.Stream(ctx, req) {
		if err := handle(table, err); err != nil {
			return err
		}
	}
	return nil
}

func (r *remote) Query(ctx context.Context, req *sched.Request) (*datatable.Table, error) {
	table, err := r.Node.Query(ctx, req)
	return table, r.explain(err)
}

func (r *remote) Stream(ctx context.Context, req *sched.Request) iter.Seq2[*datatable.Table, error] {
	return func(yield func(*datatable.Table, error) bool) {
		r.Node.Stream(ctx, req)(func(table *datatable.Table, err error) bool { return yield(table, r.explain(err)) })
	}
}

// explain says which server an error is about, unless that server sent it or it says so already.
func (r *remote) explain(err error) error {
	if _, fromServer := errors.AsType[datatable.Exception](err); err == nil || fromServer {
		return err
	}
	failure := r.dialFailure.Load()
	if failure == nil {
		failure, _ = errors.AsType[*net.OpError](err)
	}
	if failure != nil && failure.Op == "dial" && sched.NeverRan(err) {
		return fate.NeverRan(fate.Disconnected(fmt.Errorf("cannot connect to %v: %w", r.url, rootCause(failure))))
	}
	if strings.Contains(err.Error(), r.url.Address) {
		return err
	}
	return fmt.Errorf("%v: %w", r.url, err)
}
