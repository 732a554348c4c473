//go:build integration && unix

package clustertest

import (
	"context"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
)

// restoreInto gives a snapshot of e, as it is now, to an etcd that has not started.
func (e *etcd) restoreInto(restored *etcd) {
	file := filepath.Join(e.t.TempDir(), "snapshot")
	restorer := "etcdutl" // etcdctl cannot restore from 3.6 on, and 3.4 has no etcdutl
	_, err := exec.LookPath(restorer)
	if err != nil {
		restorer = "etcdctl"
	}
	for _, cmd := range []*exec.Cmd{
		exec.Command("etcdctl", "--endpoints", e.url, "snapshot", "save", file),
		exec.Command(restorer, "snapshot", "restore", file, "--data-dir", restored.dir, "--name", "only",
			"--initial-advertise-peer-urls", restored.peerURL, "--initial-cluster", "only="+restored.peerURL),
	} {
		out, err := cmd.CombinedOutput()
		require.NoError(e.t, err, "%s", out)
	}
}

// advance raises the revision with writes that no node watches.
func (e *etcd) advance(writes int) {
	client := e.client()
	for range writes {
		_, err := client.Put(e.t.Context(), "/unwatched", "")
		require.NoError(e.t, err)
	}
}

// A route moves clients between etcds with no outage, which by itself would make a node start afresh.
type route struct {
	mu    sync.Mutex
	to    *etcd
	conns []net.Conn
}

func (r *route) option() grpc.DialOption {
	return grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(r.to.url, "http://"))
		if err == nil {
			r.conns = append(r.conns, conn)
		}
		return conn, err
	})
}

func (r *route) move(to *etcd) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close() // gRPC may have closed it
	}
	r.to, r.conns = to, nil
}

func TestRestoredEtcd(t *testing.T) {
	t.Parallel()
	for name, otherWrites := range map[string]int{"behind": 0, "caught up": 50} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first, restored := newEtcd(t).start(), newEtcd(t)
			r := &route{to: first}
			a, b := first.join("a", r.option()), first.join("b", r.option())
			a.run(1)
			b.run(1)
			a.awaitElsewhere(1)
			b.awaitElsewhere(1)
			first.restoreInto(restored)

			first.advance(25)
			a.run(1)
			first.join("late").run(4) // never reaches the restored etcd, so that has no key to delete
			a.awaitElsewhere(5)
			b.awaitElsewhere(6)
			restored.start().advance(otherWrites)
			require.Equal(t, otherWrites > 0, restored.revision() > first.revision())
			r.move(restored)

			a.awaitElsewhere(1)
			b.awaitElsewhere(2)
			b.run(2)
			a.awaitElsewhere(3)
		})
	}
}

func TestEtcdIsRestoredUnderServers(t *testing.T) {
	t.Parallel()
	first := newEtcd(t).start()
	servers := first.cluster(2, sixSlots)
	restored := &etcd{t: t, url: first.url, peerURL: first.peerURL, dir: filepath.Join(t.TempDir(), "data")}
	first.restoreInto(restored)
	first.advance(500) // more than the nodes will write
	earlier := newLoad(t, 100*time.Millisecond)
	earlier.press(servers[0])
	time.Sleep(time.Second)
	earlier.stop()
	eventually(t, "idle", func() bool {
		status, err := servers[1].status()
		return err == nil && status.Pools[0].Cluster.Running == 0
	})

	require.Error(t, first.process.end(syscall.SIGKILL))
	restored.start()
	l := newLoad(t, 500*time.Millisecond)
	l.press(servers...)
	time.Sleep(leaseTime)
	after := waitOut(3 * time.Second)
	l.finish()

	assert.Empty(t, l.failures)
	assertSixShared(t, l, after, servers)
}
