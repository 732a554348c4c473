//go:build integration && unix

package clustertest

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const leaseTime = 5 * time.Second

// A target bounds the number running: the cluster's mean and peak, and each node's mean.
type target struct {
	least, most, leastOnNode float64
	peak                     int
}

// K nodes that grant from their queues may pass the limit by K-1.
func sixAmong(nodes int) target {
	return target{least: 5, most: 7.5, leastOnNode: 1, peak: 6 + nodes - 1}
}

func assertSixShared(t *testing.T, l *load, w window, servers []*server) {
	t.Helper()
	sixAmong(len(servers)).assert(t, l, w, servers)
}

func (want target) assert(t *testing.T, l *load, w window, servers []*server) {
	t.Helper()
	var means []float64
	for _, s := range servers {
		means = append(means, l.running(w, s).mean())
	}
	all := l.running(w, servers...)
	slept := l.slept(w, servers...).mean()
	t.Logf("mean running %.2f (%.2f by the answers), by node %.2f, peak %d", all.mean(), slept, means, slices.Max(all))
	assert.InEpsilon(t, all.mean(), slept, 0.25, "the clients confirm what the servers report")
	assert.GreaterOrEqual(t, all.mean(), want.least)
	assert.LessOrEqual(t, all.mean(), want.most)
	assert.LessOrEqual(t, slices.Max(all), want.peak)
	assert.GreaterOrEqual(t, slices.Min(means), want.leastOnNode)
}

func TestOverload(t *testing.T) {
	t.Parallel()
	const short, long = 20 * time.Millisecond, 2 * time.Second
	shortQueue, scarce := pool{slots: 6, queued: 4}, pool{slots: 3, queued: 200}
	// A short queue often runs dry, and then each node may admit arrivals to all the slots that it sees free.
	bursty := target{least: 5, most: 7.5, leastOnNode: 1, peak: 3 * 6}
	noneStarves := target{least: 2, most: 4.5, leastOnNode: 0.25, peak: 3 + 5 - 1}
	for _, c := range []struct {
		nodes int
		pool
		sleep, window time.Duration
		want          target
	}{
		{3, sixSlots, short, 10 * time.Second, sixAmong(3)},
		{3, sixSlots, long, 12 * time.Second, sixAmong(3)},
		{3, shortQueue, short, 10 * time.Second, bursty},
		{3, shortQueue, long, 16 * time.Second, bursty},
		{5, scarce, short, 12 * time.Second, noneStarves},
		{5, scarce, long, 24 * time.Second, noneStarves},
	} {
		t.Run(fmt.Sprintf("%d nodes, %d slots, queue of %d, %v", c.nodes, c.slots, c.queued, c.sleep), func(t *testing.T) {
			t.Parallel()
			etcd := newEtcd(t).start()
			servers := etcd.cluster(c.nodes, c.pool)
			l := newLoad(t, c.sleep)
			l.press(servers[0])
			alone := waitOut(1500 * time.Millisecond)
			l.press(servers[1:]...)
			time.Sleep(time.Second)
			began, before := time.Now(), etcd.revision()
			steady := waitOut(c.window)
			writes := float64(etcd.revision()-before) / time.Since(began).Seconds()
			l.finish()

			assert.Empty(t, l.failures)
			assert.Equal(t, c.queued < 12, l.refusals > 0, "only a short queue refuses")
			assert.Equal(t, c.slots, slices.Max(l.running(alone, servers[0])), "the first node filled the pool")
			c.want.assert(t, l, steady, servers)
			t.Logf("%.1f writes/s", writes)
			assert.LessOrEqual(t, writes, 10*float64(c.nodes))
		})
	}
}

func TestNodeKeepsNoShareThatItCannotUse(t *testing.T) {
	t.Parallel()
	etcd := newEtcd(t).start()
	limits := pool{slots: 12, queued: 200}
	small, large := etcd.serveWithPermits("small", 1, limits), etcd.serveWithPermits("large", 32, limits)
	eventually(t, "both join", func() bool { return len(etcd.nodes().Kvs) == 2 })
	l := newLoad(t, 100*time.Millisecond)
	l.pressWith(100, small)
	l.pressWith(20, large)
	time.Sleep(2 * time.Second)
	steady := waitOut(5 * time.Second)
	l.finish()

	assert.Empty(t, l.failures)
	target{least: 10, most: 13, leastOnNode: 0.5, peak: 12 + 1}.assert(t, l, steady, []*server{small, large})
}

func TestKilledNodeFreesItsShare(t *testing.T) {
	t.Parallel()
	servers := newEtcd(t).start().cluster(3, sixSlots)
	l := newLoad(t, 500*time.Millisecond)
	l.press(servers...)
	time.Sleep(3 * time.Second)
	killed := time.Now()
	require.Error(t, servers[0].end(syscall.SIGKILL))
	time.Sleep(time.Until(killed.Add(leaseTime + time.Second)))
	after := waitOut(3 * time.Second)
	l.finish()

	survivors := servers[1:]
	took := l.running(window{killed, after.to}, survivors...).reaches(6)
	t.Logf("the others ran 6 after %v", took)
	assert.Greater(t, took, leaseTime/2, "until then the dead node's share is held")
	assert.LessOrEqual(t, took, leaseTime+time.Second)
	assertSixShared(t, l, after, survivors)
	delete(l.failures, servers[0])
	assert.Empty(t, l.failures)
}

func TestStoppedNodeFreesItsShareAtOnce(t *testing.T) {
	t.Parallel()
	etcd := newEtcd(t).start()
	servers := etcd.cluster(3, sixSlots)
	l := newLoad(t, 500*time.Millisecond)
	l.press(servers...)
	time.Sleep(3 * time.Second)
	require.NoError(t, servers[0].end(syscall.SIGTERM))
	assert.Len(t, etcd.nodes().Kvs, 2)
	after := waitOut(2 * time.Second)
	l.finish()
	assertSixShared(t, l, after, servers[1:])
}

func TestNodeRestartsUnderItsName(t *testing.T) {
	t.Parallel()
	etcd := newEtcd(t).start()
	servers := etcd.cluster(3, sixSlots)
	l := newLoad(t, 500*time.Millisecond)
	l.press(servers...)
	time.Sleep(3 * time.Second)
	require.Error(t, servers[0].end(syscall.SIGKILL))
	servers[0] = etcd.serve("rack/0", sixSlots)
	time.Sleep(500 * time.Millisecond)
	idle := waitOut(2 * time.Second)
	l.press(servers[0])
	time.Sleep(time.Second)
	busy := waitOut(leaseTime) // in which the old lease expires
	l.finish()

	assertSixShared(t, l, idle, servers[1:])
	assertSixShared(t, l, busy, servers)
	assert.NotContains(t, servers[0].log.text(), "has this name")
}

func TestEtcdRestartsUnderLoad(t *testing.T) {
	t.Parallel()
	etcd := newEtcd(t).start()
	servers := etcd.cluster(3, sixSlots)
	l := newLoad(t, 100*time.Millisecond)
	l.press(servers...)
	time.Sleep(3 * time.Second)
	etcd.stop()
	away := waitOut(leaseTime + 2*time.Second)
	awaitStale(t, servers, true)
	etcd.start()
	awaitStale(t, servers, false)
	back := waitOut(leaseTime + time.Second)
	l.finish()

	assert.Empty(t, l.failures)
	assert.Zero(t, l.refusals)
	assertSixShared(t, l, away, servers)
	assertSixShared(t, l, back, servers)
	assert.Len(t, etcd.nodes().Kvs, 3)
}

func TestEtcdIsAwayAtStart(t *testing.T) {
	t.Parallel()
	etcd := newEtcd(t)
	servers := []*server{etcd.serve("a", sixSlots), etcd.serve("b", sixSlots)}
	l := newLoad(t, 100*time.Millisecond)
	l.press(servers...)
	away := waitOut(leaseTime)
	awaitStale(t, servers, true)
	etcd.start()
	awaitStale(t, servers, false)
	time.Sleep(time.Second)
	back := waitOut(3 * time.Second)
	l.finish()

	assert.Empty(t, l.failures)
	for _, s := range servers {
		assertSixShared(t, l, away, []*server{s})
	}
	assertSixShared(t, l, back, servers)
}

func TestStatusShowsIdlePeers(t *testing.T) {
	t.Parallel()
	servers := newEtcd(t).start().cluster(2, sixSlots)
	awaitNodes := func(want ...string) {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			status, err := servers[0].status()
			require.NoError(t, err)
			var names []string
			for _, n := range status.Nodes {
				names = append(names, n.Name)
			}
			assert.Equal(t, want, names)
		}, patience, 10*time.Millisecond)
	}
	awaitNodes("rack/0", "rack/1")
	require.NoError(t, servers[1].end(syscall.SIGTERM))
	awaitNodes("rack/0")
}

func awaitStale(t *testing.T, servers []*server, stale bool) {
	t.Helper()
	for _, s := range servers {
		eventually(t, fmt.Sprint("stale is ", stale), func() bool {
			status, err := s.status()
			return err == nil && status.Cluster.Stale == stale
		})
	}
}
