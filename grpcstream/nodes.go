package grpcstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/keepalive"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/failover"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// A NodeConfig says how [Nodes] connect.
type NodeConfig struct {
	// DialOptions must give transport credentials. They follow [DialTuning] and the nodes' own options, and so override them.
	DialOptions []grpc.DialOption
	// Token is as in [Client].
	Token string
	// MaxTableBytes is as in [Client].
	MaxTableBytes int
	// Pinot is as in [Client].
	Pinot bool
	// PinotFinalResults is as in [Client].
	PinotFinalResults bool
	// PingInterval is how often a connection is tested with a call of gRPC's health
	// service, how long the server has to give any answer, even Unimplemented, and
	// how long a dial may take. Zero means 10 seconds.
	//
	// A connection whose server has begun to drain takes no calls. Only gRPC's keepalive then
	// tests it, every six minutes.
	PingInterval time.Duration
}

// Nodes returns a client of each target, for [failover.New] or to use alone. A
// target is as for [grpc.NewClient]. Each makes its own connections, one for
// each priority in use, and replaces one that has gone silent.
//
// gRPC's own balancers cannot send a refused request to another server, so name each server
// as a target. One that resolves to many servers is a single node, and may have a balancer
// in DialOptions.
func Nodes(targets []string, config NodeConfig) ([]failover.Node, error) {
	if config.PingInterval < 0 {
		return nil, fmt.Errorf("grpcstream: PingInterval is %v, and cannot be negative", config.PingInterval)
	}
	config.PingInterval = cmp.Or(config.PingInterval, wire.DefaultPingInterval)
	own := append(DialTuning(),
		grpc.WithStatsHandler(departures{}),
		// gRPC's own backoff grows to two minutes, long after a restart is over.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: config.PingInterval,
		}),
		// For a connection that is draining, and takes no health calls. By default a server punishes pings under five minutes apart.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 6 * time.Minute}))
	config.DialOptions = append(own, config.DialOptions...)

	nodes := make([]failover.Node, len(targets))
	for i, target := range targets {
		if target == "" {
			return nil, fmt.Errorf("grpcstream: target %d of %d is empty", i+1, len(targets))
		}
		conn, err := grpc.NewClient(target, config.DialOptions...) // only to check them; it does not connect
		if err != nil {
			return nil, fmt.Errorf("grpcstream: %s: %w", target, err)
		}
		_ = conn.Close()
		nodes[i] = &node{target: target, config: config}
	}
	return nodes, nil
}

// A node is the client of one target.
type node struct {
	target string
	config NodeConfig

	mu     sync.Mutex
	lanes  [wire.Lanes]*channel
	closed bool
}

func (n *node) channelFor(req *sched.Request) (_ *channel, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return nil, failover.ErrClosed
	}
	lane := &n.lanes[wire.Lane(req)]
	if *lane == nil || (*lane).ended() {
		*lane, err = openChannel(n.target, n.config)
	}
	return *lane, err
}

func (n *node) Query(ctx context.Context, req *sched.Request) (*datatable.Table, error) {
	ch, err := n.channelFor(req)
	if err != nil {
		return nil, err
	}
	ctx, d := watchDeparture(ctx)
	table, err := ch.client.Query(ctx, req)
	return table, ch.explain(ctx, d, err)
}

func (n *node) Stream(ctx context.Context, req *sched.Request) iter.Seq2[*datatable.Table, error] {
	return func(yield func(*datatable.Table, error) bool) {
		ch, err := n.channelFor(req)
		if err != nil {
			yield(nil, err)
			return
		}
		ctx, d := watchDeparture(ctx)
		for table, err := range ch.client.Stream(ctx, req) {
			if !yield(table, ch.explain(ctx, d, err)) {
				return
			}
		}
	}
}

func (n *node) Close() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	var err error
	for _, ch := range n.lanes {
		if ch != nil {
			err = errors.Join(err, ch.close())
		}
	}
	return err
}
