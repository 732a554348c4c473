package etcdtopic

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
)

const (
	auditEvery = time.Second
	// Every node reads every key, so a large cluster audits less often.
	auditTimePerKey = 10 * time.Millisecond
)

// audit returns an error once etcd holds something other than what the session believes.
//
// The watch would not notice. The client silently resumes a broken watch from the revision
// that it had reached, even on an etcd that was restored from a snapshot. That etcd has
// the old leases, may have the old cluster ID, and may have caught up in revisions.
func (s *session) audit(ctx context.Context) error {
	for {
		s.mirror.beginAudit()
		stored, err := s.read(ctx, latestRevision)
		if err != nil {
			return err
		}
		// The read may be ahead of the watch, which gets this long to explain a difference.
		select {
		case <-time.After(max(auditEvery, time.Duration(len(stored))*auditTimePerKey)):
		case <-ctx.Done():
			return ctx.Err()
		}
		if !s.mirror.agreesWith(stored) {
			return errors.New("the keys differ from what the watch reported, as when etcd is restored from a snapshot")
		}
	}
}

// A mirror is what a session believes that etcd holds, from its watch and its own writes.
type mirror struct {
	mu      sync.Mutex
	keys    map[string]keyState
	changed map[string]bool // since the audit began
}

// A keyState identifies one version of a key. It includes the value, because an etcd
// restored from a snapshot uses the same revision numbers again.
type keyState struct {
	revision, lease int64
	value           string
}

func stateOf(kv *mvccpb.KeyValue) keyState {
	return keyState{kv.ModRevision, kv.Lease, string(kv.Value)}
}

func newMirror() *mirror {
	return &mirror{keys: map[string]keyState{}, changed: map[string]bool{}}
}

// put keeps the later state, since the watch and the answers to writes come in either order.
func (l *mirror) put(key string, state keyState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if state.revision > l.keys[key].revision {
		l.keys[key], l.changed[key] = state, true
	}
}

func (l *mirror) remove(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.keys, key)
	l.changed[key] = true
}

func (l *mirror) beginAudit() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.changed)
}

// agreesWith passes over the keys that changed during the audit, which the read may or may not have seen.
func (l *mirror) agreesWith(stored []*mvccpb.KeyValue) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := make(map[string]bool, len(stored))
	for _, kv := range stored {
		key := string(kv.Key)
		found[key] = true
		if !l.changed[key] && l.keys[key] != stateOf(kv) {
			return false
		}
	}
	for key := range l.keys {
		if !l.changed[key] && !found[key] {
			return false
		}
	}
	return true
}
