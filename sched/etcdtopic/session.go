package etcdtopic

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
)

// warnEvery limits how often a warning is logged, since its cause may recur on every
// heartbeat.
const warnEvery = time.Minute

// latestRevision asks etcd for what it holds now.
const latestRevision = 0

// A session is one unbroken stretch of contact with etcd. It assumes nothing of
// what etcd holds: it writes the node's key, reads all the others, and watches from there.
type session struct {
	topic    *Topic
	writer   string
	written  map[string]counts
	revision int64 // of the first write
	view     *view // guarded by the topic's lock once the topic has it
	mirror   *mirror
	renewer  renewer

	warned map[string]time.Time // by message
}

func newSession(t *Topic, number int) *session {
	return &session{
		topic: t, writer: fmt.Sprint(t.instance, "/", number),
		view: newView(), mirror: newMirror(), renewer: renewer{client: t.client}, warned: map[string]time.Time{},
	}
}

// join writes this node's key, and then reads the others. In that order, a node that
// cannot write never counts as in touch, and the counts that it left before a restart are
// replaced at once.
func (s *session) join(ctx context.Context) error {
	t := s.topic
	pools, err := t.nextCounts(ctx)
	if err != nil {
		return err
	}
	if err := s.holdLease(ctx); err != nil {
		return err
	}
	s.revision, err = s.write(ctx, pools)
	if err != nil {
		return err
	}
	stored, err := s.read(ctx, s.revision)
	if err != nil {
		return err
	}
	for _, kv := range stored {
		if err := s.hear(&clientv3.Event{Type: mvccpb.Event_PUT, Kv: kv}); err != nil {
			return err
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.view, t.lastContact = s.view, time.Now()
	return nil
}

// run returns the first failure.
func (s *session) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.keepAlive(ctx) })
	group.Go(func() error { return s.publish(ctx) })
	group.Go(func() error { return s.watch(ctx) })
	group.Go(func() error { return s.audit(ctx) })
	return group.Wait()
}

// holdLease keeps the last session's lease if it has survived, as it does a restart of etcd.
func (s *session) holdLease(ctx context.Context) error {
	t := s.topic
	if t.lease != clientv3.NoLease {
		if err := s.renew(ctx); !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	granted, err := t.client.Grant(ctx, int64(t.ttl/time.Second))
	if err != nil {
		return fmt.Errorf("asking for a lease: %w", err)
	}
	t.lease = granted.ID
	return nil
}

func (s *session) renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := s.renewer.renew(ctx, s.topic.lease); err != nil {
		return fmt.Errorf("renewing the lease: %w", err)
	}
	return nil
}

func (s *session) keepAlive(ctx context.Context) error {
	for ticks := time.Tick(renewEvery); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := s.renew(ctx); err != nil {
			return err
		}
		s.topic.setContact(time.Now())
	}
}

func (s *session) publish(ctx context.Context) error {
	for {
		pools, err := s.topic.nextCounts(ctx)
		if err == nil && !maps.Equal(pools, s.written) {
			_, err = s.write(ctx, pools)
		}
		if err != nil {
			return err
		}
	}
}

func (s *session) write(ctx context.Context, pools map[string]counts) (revision int64, err error) {
	t := s.topic
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	key, value := t.directory+t.node, encode(s.writer, pools)
	put, err := t.client.Put(ctx, key, value, clientv3.WithLease(t.lease))
	if err != nil {
		return 0, fmt.Errorf("writing the counts: %w", err)
	}
	s.written = pools
	s.mirror.put(key, keyState{put.Header.Revision, int64(t.lease), value})
	return put.Header.Revision, nil
}

func (s *session) read(ctx context.Context, revision int64) ([]*mvccpb.KeyValue, error) {
	t := s.topic
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	all, err := t.client.Get(ctx, t.directory, clientv3.WithPrefix(), clientv3.WithRev(revision))
	if err != nil {
		return nil, fmt.Errorf("reading the nodes: %w", err)
	}
	return all.Kvs, nil
}

func (s *session) watch(ctx context.Context) error {
	t := s.topic
	for response := range t.client.Watch(ctx, t.directory, clientv3.WithPrefix(), clientv3.WithRev(s.revision+1)) {
		if err := response.Err(); err != nil {
			return fmt.Errorf("watching the nodes: %w", err)
		}
		for _, event := range response.Events {
			if err := s.hear(event); err != nil {
				return err
			}
		}
	}
	return errors.New("the watch ended")
}

func (s *session) hear(event *clientv3.Event) error {
	t, kv := s.topic, event.Kv
	if event.Type == mvccpb.Event_DELETE {
		s.mirror.remove(string(kv.Key))
	} else {
		s.mirror.put(string(kv.Key), stateOf(kv))
	}
	node := strings.TrimPrefix(string(kv.Key), t.directory)
	if node == t.node {
		return s.checkOwnKey(event)
	}
	var r record
	var err error
	if event.Type == mvccpb.Event_PUT {
		if r, err = decode(kv); err != nil {
			s.warn("skipped a key in etcd that is not a node's counts", "key", string(kv.Key), "error", err)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		s.view.skip(node)
	}
	// A key with no lease never expires, so nothing else would clear the counts that it overwrote.
	if event.Type == mvccpb.Event_DELETE || kv.Lease == 0 {
		s.view.remove(node, kv.ModRevision)
	} else if err == nil {
		s.view.set(node, r.Pools, kv.ModRevision)
	}
	return nil
}

// checkOwnKey returns an error if the key must be written again.
func (s *session) checkOwnKey(event *clientv3.Event) error {
	if event.Type == mvccpb.Event_DELETE {
		return errors.New("this node's key was deleted, or its lease expired")
	}
	switch r, err := decode(event.Kv); {
	case err != nil:
		return fmt.Errorf("this node's key was overwritten: %w", err)
	case r.Writer == s.writer:
	case strings.HasPrefix(r.Writer, s.topic.instance):
		return errors.New("a write that had timed out replaced a later one")
	default: // rewriting the key would only make the two nodes overwrite each other faster
		s.warn("another live node has this name; they overwrite each other's counts, so limits will be exceeded")
	}
	return nil
}

func (s *session) warn(message string, args ...any) {
	if time.Since(s.warned[message]) >= warnEvery {
		s.warned[message] = time.Now()
		s.topic.logger.Warn(message, args...)
	}
}
