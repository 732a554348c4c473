//go:build integration && unix

package clustertest

import (
	"context"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/sched/etcdtopic"
	"github.com/tablewire/tablewire/sched/gate"
)

// A node is a gate in this process.
type node struct {
	*gate.Gate
	t   *testing.T
	log logFile
}

func (e *etcd) join(name string, options ...grpc.DialOption) node {
	t, log := e.t, newLogFile(e.t, name)
	topic, err := etcdtopic.New(e.client(options...), etcdtopic.Config{Node: name, Logger: slog.New(slog.NewTextHandler(log, nil))})
	require.NoError(t, err)
	g, err := gate.New(gate.Config{Node: name, Topic: topic, Limits: gate.Limits{Permits: 64}})
	require.NoError(t, err)
	t.Cleanup(func() {
		g.Close()
		assert.NoError(t, g.Wait(context.Background()))
		_ = topic.Close() // an etcd that was restarted has ended by now
	})
	return node{g, t, log}
}

func (n node) run(count int) {
	for range count {
		ticket, err := n.Acquire(n.t.Context(), gate.Request{})
		require.NoError(n.t, err)
		n.t.Cleanup(ticket.Release)
	}
}

func (n node) awaitElsewhere(running int) {
	n.t.Helper()
	require.EventuallyWithT(n.t, func(t *assert.CollectT) {
		pool := n.Stats().Pools[0]
		assert.Equal(t, running, pool.Cluster.Running-pool.Local.Running)
	}, patience, 10*time.Millisecond)
}

func TestQuietThenFrozen(t *testing.T) {
	t.Parallel()
	etcd := newEtcd(t).start()
	a, b := etcd.join("a"), etcd.join("b")
	a.run(2)
	b.awaitElsewhere(2)
	before := etcd.revision()
	time.Sleep(leaseTime + time.Second)
	assert.Equal(t, before, etcd.revision())
	assert.False(t, b.Stats().Cluster.Stale)

	require.NoError(t, etcd.process.cmd.Process.Signal(syscall.SIGSTOP))
	a.run(1)
	eventually(t, "stale", func() bool { return b.Stats().Cluster.Stale })
	b.awaitElsewhere(2)
	require.NoError(t, etcd.process.cmd.Process.Signal(syscall.SIGCONT))
	b.awaitElsewhere(3)
	eventually(t, "fresh", func() bool { return !b.Stats().Cluster.Stale })
}

func TestCompactedRevision(t *testing.T) {
	t.Parallel()
	etcd := newEtcd(t).start()
	var conn atomic.Pointer[net.Conn]
	a, b := etcd.join("a"), etcd.join("b", grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
		c, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		conn.Store(&c)
		return c, err
	}))
	a.run(2)
	b.awaitElsewhere(2)

	client := etcd.client()
	for range 5 {
		_, err := client.Put(t.Context(), "/unwatched", "")
		require.NoError(t, err)
	}
	_, err := client.Compact(t.Context(), etcd.revision(), clientv3.WithCompactPhysical())
	require.NoError(t, err)
	require.NoError(t, (*conn.Load()).Close()) // the watch resumes from the last revision that it saw
	b.log.await(t, "has been compacted")
	a.run(1)
	b.awaitElsewhere(3)
}

func TestLostLease(t *testing.T) {
	t.Parallel()
	etcd := newEtcd(t).start()
	a, b := etcd.join("a"), etcd.join("b")
	a.run(2)
	b.awaitElsewhere(2)
	lost := etcd.nodes().Kvs[0].Lease
	_, err := etcd.client().Revoke(t.Context(), clientv3.LeaseID(lost))
	require.NoError(t, err)

	a.log.await(t, "in touch with etcd again")
	restored := etcd.nodes().Kvs[0]
	assert.NotEqual(t, lost, restored.Lease)
	assert.Contains(t, string(restored.Value), `"running":2`)
	b.awaitElsewhere(2)
}

func TestEtcdLosesItsData(t *testing.T) {
	t.Parallel()
	etcd := newEtcd(t).start()
	a, b := etcd.join("a"), etcd.join("b")
	for i := range 10 { // raises the revision above those that the new etcd will give
		a.run(1)
		b.awaitElsewhere(i + 1)
	}
	etcd.stop()
	require.NoError(t, os.RemoveAll(etcd.dir))
	a.run(1)
	etcd.start()
	b.awaitElsewhere(11)
}

func TestTwoNodesWithOneName(t *testing.T) {
	t.Parallel()
	etcd := newEtcd(t).start()
	first := etcd.cluster(1, sixSlots)[0]
	etcd.serve("rack/0", sixSlots)
	first.log.await(t, "another live node has this name")
}
