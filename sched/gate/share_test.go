package gate

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestClusterDequeuesInProportion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, script := clusterScripted(t, Pool{MaxRunning: new(6)})
		script.tell(n, clusterEntry("other", 1, Usage{Running: 6}))
		n.offer(5, Request{})
		script.tell(n, clusterEntry("other", 2, Usage{Running: 2, Queued: 2}))
		assert.Equal(t, 2, n.sharedPool().Local.Running, "5 of 7 waiters, and 4 free slots")
		assert.Equal(t, CauseNodeShare, n.lastReason().Cause)

		n.offer(1, Request{})
		assert.Equal(t, 2, n.sharedPool().Local.Running, "an equal arrival waits behind the others")
		n.offer(1, Request{Priority: High})
		assert.Equal(t, 3, n.sharedPool().Local.Running, "an arrival above all waiters needs no allowance")
		script.tell(n, clusterEntry("other", 3, Usage{}))
		assert.Equal(t, 6, n.sharedPool().Local.Running, "nothing is held back when no other node waits")
	})
}

func TestClusterWaitersElsewhereHoldBackNoArrival(t *testing.T) {
	for _, limit := range []int{-1, 100} {
		synctest.Test(t, func(t *testing.T) {
			n, script := clusterScripted(t, Pool{MaxRunning: &limit})
			script.tell(n, clusterEntry("other", 1, Usage{Queued: 50}))
			n.offer(10, Request{})
			assert.Equal(t, 10, n.sharedPool().Local.Running)
		})
	}
}

func TestClusterHolderDoesNotRefillPastItsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := clusterOf(t, 2, Pool{MaxRunning: new(4)})
		nodes[0].offer(10, Request{})
		clusterSync(nodes)
		nodes[1].offer(10, Request{})
		clusterSync(nodes)
		for range 3 {
			nodes[0].finishOne()
		}
		nodes[0].offer(3, Request{Priority: High})
		clusterSync(nodes)
		each, _ := clusterRunning(nodes)
		assert.Equal(t, []int{2, 2}, each)
	})
}

func TestClusterOvershootOfOneRound(t *testing.T) {
	for count := 2; count <= 5; count++ {
		for free := 1; free <= 8; free++ {
			synctest.Test(t, func(t *testing.T) {
				const limit = 8
				var hub Hub
				holder := hub.Join()
				holder.Exchange([]Entry{clusterEntry("holder", 1, Usage{Running: limit})})
				var nodes []clusterNode
				for i := range count {
					nodes = append(nodes, clusterStart(t, clusterConfig(fmt.Sprint(i), hub.Join(), Pool{MaxRunning: new(limit)})))
					nodes[i].heartbeat()
					nodes[i].offer(1+3*i, Request{})
				}
				clusterSync(nodes)

				// A node publishes before it dequeues, so in one round all act on the same view.
				holder.Exchange([]Entry{clusterEntry("holder", 2, Usage{Running: limit - free})})
				for _, n := range nodes {
					n.heartbeat()
				}
				_, started := clusterRunning(nodes)
				assert.Positive(t, started)
				assert.LessOrEqual(t, started-free, count-1, "%d nodes, %d free", count, free)
			})
		}
	}
}

func TestClusterOvershootOfABurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count, limit, free = 3, 5, 2
		nodes, _ := clusterOf(t, count, Pool{MaxRunning: new(limit)})
		nodes[0].offer(limit-free, Request{})
		clusterSync(nodes)
		for _, n := range nodes {
			n.offer(10, Request{})
		}
		_, total := clusterRunning(nodes)
		require.Equal(t, limit+(count-1)*free, total)

		for ; total > limit; total-- {
			clusterSync(nodes)
			nodes[1].offer(1, Request{Priority: High})
			nodes[0].finishOne()
			_, now := clusterRunning(nodes)
			require.Equal(t, total-1, now, "nothing is admitted while the totals show a full pool")
		}
	})
}

func TestClusterPartitionedNodesKeepTheLimitsEach(t *testing.T) {
	for _, pool := range []Pool{
		{MaxRunning: new(4), MaxQueued: new(5)},
		{MaxMemory: new(int64(4 << 20)), MaxQueued: new(5)},
	} {
		synctest.Test(t, func(t *testing.T) {
			nodes, topics := clusterOf(t, 3, pool)
			for i, n := range nodes {
				topics[i].SetCutOff(true)
				n.offer(20, Request{Priority: High, MemoryEstimate: 1 << 20})
				clusterSync(nodes)
				assert.Equal(t, Usage{Running: 4, Queued: 5, EstimatedBytes: 4 << 20, InUseBytes: 4 << 20}, n.sharedPool().Local)
			}
		})
	}
}

func TestClusterBlockedNodePassesItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := clusterOf(t, 2, Pool{MaxRunning: new(1)})
		blocked := nodes[0]
		require.NoError(t, blocked.SetLimits(Limits{Permits: 1, Pools: map[string]Pool{DefaultPool: {MaxRunning: new(1)}, "local": {}}}))
		blocked.offer(1, Request{Pool: "local"})
		blocked.offer(1, Request{})
		clusterSync(nodes)
		nodes[1].offer(1, Request{})
		require.Equal(t, CauseNodeShare, nodes[1].lastReason().Cause)
		for range oddSlotBeats {
			clusterSync(nodes)
		}
		each, _ := clusterRunning(nodes)
		assert.Equal(t, []int{0, 1}, each)
	})
}

func TestClusterKeepsItsTurnWhileOutOfTouch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, script := clusterScripted(t, Pool{MaxRunning: new(1)})
		n.offer(3, Request{})
		waiter := clusterEntry("waiter", 1, Usage{Queued: 3})
		waiter.Turn = 7
		script.tell(n, waiter)
		script.next = Update{}
		for range 3 * oddSlotBeats {
			n.heartbeat()
		}
		n.finishOne()
		assert.Equal(t, 1, n.sharedPool().Local.Running)
	})
}

func TestClusterLeavesSecondaryWorkToEachNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		script := new(clusterScript)
		n := clusterStart(t, Config{Node: "self", Topic: script, Policy: BinaryWorkload, Limits: Limits{Permits: 64}})
		script.tell(n, Entry{Key: Key{SecondaryPool, "other"}, Usage: Usage{Running: maxSecondaryRunning}})
		n.offer(1, Request{Secondary: true})
		assert.Equal(t, StateRunning, n.Requests()[0].State)
		script.tell(n)
		assert.Empty(t, script.sent)
	})
}

func TestNodeKeepsNoShareThatItCannotUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := Pool{MaxRunning: new(12)}
		nodes, _ := clusterOf(t, 2, pool)
		require.NoError(t, nodes[0].SetLimits(Limits{Permits: 1, Pools: defaultPoolOf(pool)}))
		nodes[0].offer(100, Request{})
		clusterSync(nodes)
		nodes[1].offer(20, Request{})
		clusterSync(nodes)
		for range 3 {
			nodes[0].finishOne()
			nodes[1].finishOne()
			clusterSync(nodes)
			each, _ := clusterRunning(nodes)
			assert.Equal(t, []int{1, 11}, each)
		}
	})
}

func TestQueueWithoutWorkersKeepsNoShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hub Hub
		pool := Pool{MaxRunning: new(4)}
		q, err := NewQueue(clusterConfig("queue", hub.Join(), pool), func(int, error) {})
		require.NoError(t, err)
		for i := range 50 {
			require.NoError(t, q.Publish(t.Context(), Request{}, i))
		}
		time.Sleep(time.Second)
		n := clusterStart(t, clusterConfig("node", hub.Join(), pool))
		n.heartbeat()
		n.offer(10, Request{})
		n.heartbeat()
		assert.Equal(t, 4, n.sharedPool().Local.Running)

		received := inBackground(func() error {
			a, err := q.Receive(t.Context())
			a.Ticket.Release()
			return err
		})
		for range 3 {
			time.Sleep(time.Second)
			n.heartbeat()
			n.finishOne()
		}
		require.NoError(t, requireReturned(t, received), "a worker earns it a share again")
		q.Close()
		require.NoError(t, q.Wait(t.Context()))
	})
}

func TestRemovedPoolLeavesTheTopic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, _ := clusterOf(t, 2, Pool{})
		require.NoError(t, nodes[0].SetLimits(Limits{Pools: map[string]Pool{"old": {}}}))
		nodes[0].offer(1, Request{Pool: "old"})
		require.NoError(t, nodes[0].SetLimits(Limits{}))
		clusterSync(nodes)
		require.Len(t, nodes[1].Stats().Cluster.Entries, 1)
		nodes[0].finishOne()
		clusterSync(nodes)
		assert.Empty(t, nodes[1].Stats().Cluster.Entries)
		assert.Len(t, nodes[0].pools.all, 1)
	})
}
