package etcdtopic

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tablewire/tablewire/sched/gate"
)

// DefaultPrefix is where the keys go unless [Config.Prefix] is set.
const DefaultPrefix = "/tablewire"

const (
	// Renewing the lease is also how a node tells a quiet etcd from an absent one.
	renewEvery      = 500 * time.Millisecond
	outOfTouchAfter = 2 * renewEvery
	retryAfter      = 250 * time.Millisecond
	// The client waits for a connection for as long as a call's context lets it.
	callTimeout = 2 * time.Second
)

// Config configures a [Topic]. Only Node is required.
type Config struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Node is this node's name, as in [gate.Config]. No other live node may have it.
	Node string
	// Prefix names the cluster: nodes with the same one share their pools. Empty means [DefaultPrefix].
	Prefix string
	// TTL is how long a dead node's counts outlive it, in whole seconds. Zero means
	// 5 s. etcd raises it to its own minimum, which by default is 2 s.
	TTL time.Duration
	// Logger hears of lost contact, unreadable keys and a name in use twice. Nil means [slog.Default].
	Logger *slog.Logger
}

// A Topic is one node's [gate.Topic] on etcd. It serves one gate.
type Topic struct {
	client    *clientv3.Client
	node      string
	directory string // a node's key is this and its name
	ttl       time.Duration
	logger    *slog.Logger
	instance  string

	beats chan struct{} // each allows one write
	lease clientv3.LeaseID
	close func() error

	mu          sync.Mutex
	own         map[string]counts
	view        *view     // nil until etcd first answers
	lastContact time.Time // zero between sessions
}

// New returns a topic at once, and reaches etcd in the background, however long
// that takes. The client stays the caller's, and must be open until [Topic.Close] returns.
//
// gRPC waits up to two minutes between attempts to reconnect. Lower that in the
// client's DialOptions, as the example does, or the node is slow to rejoin after a long outage.
func New(client *clientv3.Client, config Config) (*Topic, error) {
	switch {
	case client == nil:
		return nil, errors.New("etcdtopic: the client is nil")
	case config.Node == "":
		return nil, errors.New("etcdtopic: Node is empty")
	case config.TTL < 0 || config.TTL%time.Second != 0:
		return nil, fmt.Errorf("etcdtopic: TTL is %v, and must be a positive number of whole seconds", config.TTL)
	}
	t := &Topic{
		client:    client,
		node:      config.Node,
		directory: strings.TrimRight(cmp.Or(config.Prefix, DefaultPrefix), "/") + "/nodes/",
		ttl:       cmp.Or(config.TTL, 5*time.Second),
		logger:    cmp.Or(config.Logger, slog.Default()).With("node", config.Node),
		instance:  rand.Text(),
		beats:     make(chan struct{}, 1),
		own:       map[string]counts{},
	}
	// Without WithRequireLeader, an etcd member that is cut off from the rest would look
	// like one with no news.
	ctx, stop := context.WithCancel(clientv3.WithRequireLeader(context.Background()))
	var running sync.WaitGroup
	running.Go(func() { t.run(ctx) })
	t.close = sync.OnceValue(func() error {
		stop()
		running.Wait()
		return t.revoke()
	})
	return t, nil
}

// Exchange implements [gate.Topic].
func (t *Topic) Exchange(changed []gate.Entry) (update gate.Update) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range changed {
		if e.Deleted || e.Usage == (gate.Usage{}) {
			delete(t.own, e.Pool)
		} else {
			t.own[e.Pool] = countsOf(e)
		}
	}
	select {
	case t.beats <- struct{}{}:
	default:
	}
	if t.view != nil {
		update = t.view.take()
	}
	update.InTouch = time.Since(t.lastContact) <= outOfTouchAfter
	return update
}

// Close removes the node from etcd, which frees its share at once. Call it after
// the gate's Close and Wait, so that running work counts to its end.
// If etcd does not answer in 2 s, Close returns an error and leaves the lease to expire.
func (t *Topic) Close() error { return t.close() }

func (t *Topic) revoke() error {
	if t.lease == clientv3.NoLease {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	if _, err := t.client.Revoke(ctx, t.lease); err != nil && !errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return fmt.Errorf("etcdtopic: revoking the lease: %w", err)
	}
	return nil
}

// run starts a new session after any failure, until ctx ends. It logs a failure only if it
// differs from the one before.
func (t *Topic) run(ctx context.Context) {
	var failure string
	for number := 1; ; number++ {
		s := newSession(t, number)
		err := s.join(ctx)
		if err == nil {
			if failure != "" {
				t.logger.Info("in touch with etcd again")
			}
			failure, err = "", s.run(ctx)
		}
		s.renewer.close()
		t.setContact(time.Time{})
		if ctx.Err() != nil {
			return
		}
		if err.Error() != failure {
			failure = err.Error()
			t.logger.Warn("out of touch with etcd; deciding on the last counts heard", "error", err)
		}
		select {
		case <-time.After(retryAfter):
		case <-ctx.Done():
			return
		}
	}
}

func (t *Topic) setContact(at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastContact = at
}

// nextCounts waits for a heartbeat, and returns this node's counts.
func (t *Topic) nextCounts(ctx context.Context) (map[string]counts, error) {
	select {
	case <-t.beats:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.own), nil
}
