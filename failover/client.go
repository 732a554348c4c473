// Package failover is a client over several servers, which rides out their
// restarts. It spreads requests, avoids a node that is down or draining, and
// sends a request again only when that is safe.
//
// Give [New] the nodes from transport.Nodes, grpcstream.Nodes, or both. [Client] says when
// a request is sent again, and [Config] limits how often.
//
// To read the code, start at retry.go, which follows one request through its attempts.
// balancer.go picks the node for each, and remembers which are down.
package failover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

// ErrClosed is the error of calls on a [Client] that was closed.
var ErrClosed = errors.New("failover: client closed")

// A Node is the client of one server. Its methods are as those of [Client].
type Node interface {
	Query(context.Context, *sched.Request) (*datatable.Table, error)
	Stream(context.Context, *sched.Request) iter.Seq2[*datatable.Table, error]
	Close() error
}

// A Config limits retries. The zero value has the defaults.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field

	// MaxAttempts is how often one request may be sent. Zero means once for each node, and four times more.
	MaxAttempts int
	// Backoff is the longest wait before a request first goes to a node that it has
	// tried or that is down. It doubles each time, to at most 32 times as much, and
	// a wait is between half and all of it. Zero means 100 milliseconds.
	Backoff time.Duration
	// RetryBurst is how many retries the budget holds. Zero means 100.
	//
	// Moving a request that never ran from a node that is down or draining to one that is up
	// takes nothing from it.
	RetryBurst int
	// RetryRatio is how many retries each request adds to the budget. Zero means 0.1.
	RetryRatio float64
}

// A Client sends each request to one of its nodes. It is safe for concurrent use.
//
// It sends a request again if the error is [sched.Retryable], the caller has had
// no table of it, and it either [sched.NeverRan] or is marked Idempotent.
//
// The request's Timeout covers all attempts together. The error is the last attempt's, and
// NeverRan is true of it only if no attempt ran.
//
// A node is avoided after its connection fails, it answers [sched.ErrClosed], or it lets a
// deadline pass without answering. After a backoff, one request at a time finds out whether
// it is back. If every node is down, they are tried all the same.
type Client struct {
	config  Config
	nodes   *balancer
	budget  budget
	closed  chan struct{}
	closing atomic.Bool
}

// New returns a client that owns nodes, and closes them when it is closed.
func New(nodes []Node, config Config) (*Client, error) {
	if len(nodes) == 0 || slices.Contains(nodes, nil) {
		return nil, errors.New("failover: there must be at least one node, and none can be nil")
	}
	if config.MaxAttempts < 0 || config.Backoff < 0 || config.RetryBurst < 0 || !(config.RetryRatio >= 0) {
		return nil, fmt.Errorf("failover: MaxAttempts is %d, Backoff %v, RetryBurst %d and RetryRatio %v, and none can be negative",
			config.MaxAttempts, config.Backoff, config.RetryBurst, config.RetryRatio)
	}
	config.MaxAttempts = cmp.Or(config.MaxAttempts, len(nodes)+4)
	config.Backoff = cmp.Or(config.Backoff, 100*time.Millisecond)
	burst := float64(cmp.Or(config.RetryBurst, 100))
	return &Client{
		config: config, nodes: newBalancer(nodes, config.Backoff), closed: make(chan struct{}),
		budget: budget{left: burst, burst: burst, ratio: cmp.Or(config.RetryRatio, 0.1)},
	}, nil
}

// Query returns the whole response as one table, for the caller to release. A
// partial result gives both a table and an error, so release the table whatever
// the error is. After several attempts, the error is that of the last.
func (c *Client) Query(ctx context.Context, req *sched.Request) (table *datatable.Table, err error) {
	err = c.do(ctx, req, func(m *member, req *sched.Request) (bool, error) {
		table, err = m.node.Query(ctx, req)
		return table != nil, err
	})
	return table, err
}

// Stream yields the response block by block. Each table is released when its
// turn of the loop ends. A stream that fails ends with an error.
func (c *Client) Stream(ctx context.Context, req *sched.Request) iter.Seq2[*datatable.Table, error] {
	return func(yield func(*datatable.Table, error) bool) {
		err := c.do(ctx, req, func(m *member, req *sched.Request) (delivered bool, _ error) {
			for table, err := range m.node.Stream(ctx, req) {
				if err != nil {
					return delivered, err
				}
				if !delivered {
					delivered = true
					c.nodes.heardFrom(m)
				}
				if !yield(table, nil) {
					break
				}
			}
			return delivered, nil
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// Close closes every node. Calls in progress fail.
func (c *Client) Close() (err error) {
	if c.closing.Swap(true) {
		return nil
	}
	close(c.closed)
	for _, m := range c.nodes.members {
		err = errors.Join(err, m.node.Close())
	}
	return err
}
