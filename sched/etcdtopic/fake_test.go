package etcdtopic_test

import (
	"cmp"
	"context"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// fakeEtcd has the calls that a topic makes, and runs in a synctest bubble.
// Its leases end only when revoked. The integration tests use the real thing.
type fakeEtcd struct {
	clientv3.KV
	clientv3.Lease
	clientv3.Watcher

	mu         sync.Mutex
	history    []*clientv3.Event // the one at i has revision i+1
	changed    chan struct{}
	leases     map[clientv3.LeaseID]bool
	compacted  int
	away       bool
	putError   error
	watchDelay time.Duration // before each response
	reads      int
}

func newFakeEtcd() *fakeEtcd {
	return &fakeEtcd{changed: make(chan struct{}), leases: map[clientv3.LeaseID]bool{}}
}

func (f *fakeEtcd) Close() error { return nil }

// do changes the fake, and wakes the calls that wait on it.
func (f *fakeEtcd) do(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	close(f.changed)
	f.changed = make(chan struct{})
}

// when runs step once the fake is there and ready. Like the real client, it waits as long as ctx lets it.
func (f *fakeEtcd) when(ctx context.Context, ready func() bool, step func() error) error {
	for {
		f.mu.Lock()
		changed := f.changed
		if !f.away && ready() {
			defer f.mu.Unlock()
			f.changed = make(chan struct{})
			close(changed)
			return step()
		}
		f.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func always() bool { return true }

func (f *fakeEtcd) record(kind mvccpb.Event_EventType, key, value string, lease clientv3.LeaseID) {
	kv := &mvccpb.KeyValue{Key: []byte(key), Value: []byte(value), Lease: int64(lease), ModRevision: int64(len(f.history) + 1)}
	f.history = append(f.history, &clientv3.Event{Type: kind, Kv: kv})
}

func (f *fakeEtcd) keysAt(revision int) map[string]*mvccpb.KeyValue {
	keys := map[string]*mvccpb.KeyValue{}
	for _, e := range f.history[:revision] {
		keys[string(e.Kv.Key)] = e.Kv
		if e.Type == mvccpb.Event_DELETE {
			delete(keys, string(e.Kv.Key))
		}
	}
	return keys
}

func (f *fakeEtcd) keys() map[string]*mvccpb.KeyValue { return f.keysAt(f.revision()) }

func (f *fakeEtcd) revision() (revision int) {
	f.do(func() { revision = len(f.history) })
	return revision
}

func (f *fakeEtcd) Put(ctx context.Context, key, value string, opts ...clientv3.OpOption) (*clientv3.PutResponse, error) {
	// Op has no getter for its lease.
	lease := clientv3.LeaseID(reflect.ValueOf(clientv3.OpPut(key, value, opts...)).FieldByName("leaseID").Int())
	response := &clientv3.PutResponse{Header: &etcdserverpb.ResponseHeader{}}
	return response, f.when(ctx, always, func() error {
		if !f.leases[lease] {
			return rpctypes.ErrLeaseNotFound
		}
		if f.putError == nil {
			f.record(mvccpb.Event_PUT, key, value, lease)
			response.Header.Revision = int64(len(f.history))
		}
		return f.putError
	})
}

func (f *fakeEtcd) Get(ctx context.Context, prefix string, opts ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	response := &clientv3.GetResponse{}
	return response, f.when(ctx, always, func() error {
		f.reads++
		revision := cmp.Or(int(clientv3.OpGet(prefix, opts...).Rev()), len(f.history))
		if revision > len(f.history) {
			return rpctypes.ErrFutureRev
		}
		for key, kv := range f.keysAt(revision) {
			if strings.HasPrefix(key, prefix) {
				response.Kvs = append(response.Kvs, kv)
			}
		}
		return nil
	})
}

func (f *fakeEtcd) Watch(ctx context.Context, prefix string, opts ...clientv3.OpOption) clientv3.WatchChan {
	responses := make(chan clientv3.WatchResponse)
	go func() {
		defer close(responses)
		for next := int(clientv3.OpGet(prefix, opts...).Rev()); ; next++ {
			var response clientv3.WatchResponse
			var delay time.Duration
			err := f.when(ctx, func() bool { return next <= len(f.history) }, func() error {
				delay = f.watchDelay
				if e := f.history[next-1]; next < f.compacted {
					response.CompactRevision = int64(f.compacted)
				} else if strings.HasPrefix(string(e.Kv.Key), prefix) {
					response.Events = []*clientv3.Event{e}
				}
				return nil
			})
			if err != nil {
				return
			}
			select {
			case <-time.After(delay):
			case <-ctx.Done():
				return
			}
			select {
			case responses <- response:
			case <-ctx.Done():
				return
			}
		}
	}()
	return responses
}

func (f *fakeEtcd) Grant(ctx context.Context, _ int64) (*clientv3.LeaseGrantResponse, error) {
	response := &clientv3.LeaseGrantResponse{}
	return response, f.when(ctx, always, func() error {
		response.ID = clientv3.LeaseID(rand.Int64())
		f.leases[response.ID] = true
		return nil
	})
}

func (f *fakeEtcd) KeepAliveOnce(ctx context.Context, lease clientv3.LeaseID) (*clientv3.LeaseKeepAliveResponse, error) {
	return nil, f.when(ctx, always, func() error {
		if !f.leases[lease] {
			return rpctypes.ErrLeaseNotFound
		}
		return nil
	})
}

func (f *fakeEtcd) Revoke(ctx context.Context, lease clientv3.LeaseID) (*clientv3.LeaseRevokeResponse, error) {
	return nil, f.when(ctx, always, func() error {
		if !f.leases[lease] {
			return rpctypes.ErrLeaseNotFound
		}
		delete(f.leases, lease)
		for key, kv := range f.keysAt(len(f.history)) {
			if kv.Lease == int64(lease) {
				f.record(mvccpb.Event_DELETE, key, "", clientv3.NoLease)
			}
		}
		return nil
	})
}
