package gate

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A clusterNode is a gate whose heartbeats the test drives. It lives in a synctest bubble.
type clusterNode struct {
	*Gate
	ctx  context.Context
	ends chan struct{}
}

func clusterConfig(name string, topic Topic, pool Pool) Config {
	return Config{Node: name, Topic: topic, Limits: Limits{Permits: 64, Pools: map[string]Pool{DefaultPool: pool}}}
}

func clusterStart(t *testing.T, config Config) clusterNode {
	t.Helper()
	g, err := newGate(config, 4, usePermits)
	require.NoError(t, err)
	t.Cleanup(func() {
		synctest.Wait()
		assert.Empty(t, g.Requests())
		assert.Zero(t, g.Stats().Memory.InUseBytes)
	})
	return clusterNode{g, t.Context(), make(chan struct{})}
}

// clusterOf returns nodes that share a pool, and have all heard each other.
func clusterOf(t *testing.T, count int, pool Pool) (nodes []clusterNode, topics []*HubTopic) {
	t.Helper()
	var hub Hub
	for i := range count {
		topics = append(topics, hub.Join())
		nodes = append(nodes, clusterStart(t, clusterConfig(fmt.Sprint("node", i), topics[i], pool)))
	}
	clusterSync(nodes)
	return nodes, topics
}

// clusterSync beats twice, so that every node hears what every other had before.
func clusterSync(nodes []clusterNode) {
	for range 2 {
		for _, n := range nodes {
			n.heartbeat()
		}
	}
	synctest.Wait()
}

// offer submits requests that run until finishOne or the end of the test.
func (n clusterNode) offer(count int, req Request) {
	for range count {
		n.Submit(n.ctx, req, func(ctx context.Context, _ Ticket) error {
			select {
			case <-n.ends:
			case <-ctx.Done():
			}
			return nil
		}, func(context.Context, error) {})
	}
	synctest.Wait()
}

func (n clusterNode) finishOne() {
	n.ends <- struct{}{}
	synctest.Wait()
}

func (n clusterNode) sharedPool() PoolStats { return n.Stats().Pools[0] }

func (n clusterNode) lastReason() Reason {
	requests := n.Requests()
	return requests[len(requests)-1].Reason
}

func clusterRunning(nodes []clusterNode) (each []int, total int) {
	for _, n := range nodes {
		running := n.sharedPool().Local.Running
		each, total = append(each, running), total+running
	}
	return each, total
}

// A clusterScript is a topic that says what the test tells it to.
type clusterScript struct {
	next Update
	sent []Entry
}

func (s *clusterScript) Exchange(changed []Entry) Update {
	s.sent = changed
	return s.next
}

func clusterScripted(t *testing.T, pool Pool) (clusterNode, *clusterScript) {
	t.Helper()
	script := new(clusterScript)
	return clusterStart(t, clusterConfig("self", script, pool)), script
}

func (s *clusterScript) tell(n clusterNode, entries ...Entry) {
	s.next = Update{InTouch: true, Entries: entries}
	n.heartbeat()
	synctest.Wait()
}

func clusterEntry(node string, sequence uint64, usage Usage) Entry {
	return Entry{Key: Key{DefaultPool, node}, Incarnation: 5, Sequence: sequence, Usage: usage}
}

func TestClusterPublishesOnlyChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, script := clusterScripted(t, Pool{MaxRunning: new(1)})
		script.tell(n)
		assert.Empty(t, script.sent)

		ticket, err := n.Acquire(t.Context(), Request{MemoryEstimate: 1 << 20})
		require.NoError(t, err)
		defer ticket.Release()
		require.NoError(t, ticket.Charge(100))
		defer ticket.Refund(100)
		n.offer(2, Request{})
		want := Usage{Running: 1, Queued: 2, EstimatedBytes: 1 << 20, ActualBytes: 100, InUseBytes: 1 << 20}
		assert.Equal(t, want, n.sharedPool().Cluster, "local events count at once")

		script.tell(n)
		require.Len(t, script.sent, 1)
		first := script.sent[0]
		assert.Equal(t, Key{DefaultPool, "self"}, first.Key)
		assert.Equal(t, want, first.Usage)

		script.next = Update{InTouch: true, Snapshot: true}
		n.heartbeat()
		assert.Empty(t, script.sent)
		script.tell(n)
		require.Len(t, script.sent, 1, "a snapshot asks for everything again")
		assert.Greater(t, script.sent[0].Sequence, first.Sequence)
	})
}

func TestClusterOrdersEntries(t *testing.T) {
	version := func(incarnation, sequence uint64, running int) Entry {
		return Entry{Key: Key{DefaultPool, "other"}, Incarnation: incarnation, Sequence: sequence, Usage: Usage{Running: running}}
	}
	deletion := func(incarnation, sequence uint64) Entry {
		return Entry{Key: Key{DefaultPool, "other"}, Incarnation: incarnation, Sequence: sequence, Deleted: true}
	}
	for name, c := range map[string]struct {
		heard   []Entry
		running int
	}{
		"entries are totals":       {[]Entry{version(1, 1, 3), version(1, 2, 2)}, 2},
		"nodes add up":             {[]Entry{version(1, 1, 3), clusterEntry("third", 1, Usage{Running: 4})}, 7},
		"own echo":                 {[]Entry{clusterEntry("self", 1, Usage{Running: 4})}, 0},
		"late":                     {[]Entry{version(1, 2, 2), version(1, 1, 3)}, 2},
		"repeated":                 {[]Entry{version(1, 2, 2), version(1, 2, 3)}, 2},
		"restart":                  {[]Entry{version(1, 9, 3), version(2, 1, 1)}, 1},
		"from before a restart":    {[]Entry{version(2, 1, 1), version(1, 9, 3)}, 1},
		"deleted":                  {[]Entry{version(1, 2, 2), deletion(1, 2)}, 0},
		"unknown is deleted":       {[]Entry{deletion(1, 2), deletion(1, 2)}, 0},
		"late after a deletion":    {[]Entry{version(1, 2, 2), deletion(1, 2), version(1, 2, 2), version(1, 1, 3)}, 0},
		"back after a deletion":    {[]Entry{deletion(1, 2), version(1, 3, 4)}, 4},
		"deletion of an older one": {[]Entry{version(2, 1, 1), deletion(1, 9)}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n, script := clusterScripted(t, Pool{})
				for _, e := range c.heard {
					script.tell(n, e)
				}
				assert.Equal(t, c.running, n.sharedPool().Cluster.Running)
			})
		})
	}
}

func TestClusterForgetsDeletions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, script := clusterScripted(t, Pool{})
		script.tell(n, Entry{Key: Key{DefaultPool, "other"}, Deleted: true})
		require.Len(t, n.cluster.tombstones, 1)
		time.Sleep(tombstoneLife)
		script.tell(n)
		assert.Empty(t, n.cluster.tombstones)
	})
}

func TestClusterSkipsMalformedEntries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, script := clusterScripted(t, Pool{})
		good := clusterEntry("other", 1, Usage{Running: 2})
		heard := []Entry{good, {Key: Key{"", "other"}}, {Key: Key{DefaultPool, ""}}}
		for _, usage := range []Usage{
			{Running: -1}, {Queued: -1}, {EstimatedBytes: -1}, {ActualBytes: -1}, {InUseBytes: -1},
			{Running: noCountLimit}, {InUseBytes: noByteLimit + 1},
		} {
			heard = append(heard, clusterEntry("other", 2, usage))
		}
		script.tell(n, heard...)
		assert.Equal(t, []Entry{good}, n.Stats().Cluster.Entries)
		assert.EqualValues(t, len(heard)-1, n.Stats().Cluster.Malformed)
	})
}

func TestClusterTotalsSaturate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, script := clusterScripted(t, Pool{MaxRunning: new(8)})
		most := Usage{noCountLimit - 1, noCountLimit - 1, noByteLimit, noByteLimit, noByteLimit}
		for i := range 40 {
			script.tell(n, clusterEntry(fmt.Sprint(i), 1, most))
		}
		assert.Equal(t, most, n.sharedPool().Cluster)
	})
}

func TestClusterSnapshotReplacesAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, script := clusterScripted(t, Pool{})
		foreign := Entry{Key: Key{"reports", "a"}, Usage: Usage{Queued: 7}}
		script.tell(n, clusterEntry("a", 9, Usage{Running: 1}), clusterEntry("b", 9, Usage{Running: 2}), foreign)
		assert.Equal(t, PoolStats{Name: "reports", Cluster: foreign.Usage}, n.Stats().Pools[1])

		script.next = Update{InTouch: true, Snapshot: true, Entries: []Entry{clusterEntry("b", 1, Usage{Running: 4})}}
		n.heartbeat()
		assert.Len(t, n.Stats().Pools, 1)
		assert.Equal(t, 4, n.sharedPool().Cluster.Running)
	})
}

func TestClusterDeadNodeFreesItsShare(t *testing.T) {
	for cause, pool := range map[Cause]Pool{
		CausePoolRunning: {MaxRunning: new(2)},
		CausePoolMemory:  {MaxMemory: new(int64(2 << 20))},
	} {
		t.Run(string(cause), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				nodes, topics := clusterOf(t, 2, pool)
				req := Request{Priority: High, MemoryEstimate: 1 << 20}
				nodes[0].offer(3, req)
				clusterSync(nodes)
				survivor := nodes[1]
				survivor.offer(2, req)
				assert.Equal(t, cause, survivor.lastReason().Cause)
				assert.Zero(t, survivor.sharedPool().Local.Running)

				topics[0].Leave()
				survivor.heartbeat()
				assert.Equal(t, Usage{Running: 2, EstimatedBytes: 2 << 20, InUseBytes: 2 << 20}, survivor.sharedPool().Cluster)
				assert.Empty(t, survivor.Stats().Cluster.Entries)
			})
		})
	}
}

func TestClusterStaleness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes, topics := clusterOf(t, 2, Pool{MaxRunning: new(3)})
		n := nodes[1]
		nodes[0].offer(2, Request{})
		clusterSync(nodes)
		time.Sleep(time.Minute)
		n.heartbeat()
		assert.False(t, n.Stats().Cluster.Stale, "a quiet topic is in touch")

		topics[1].SetCutOff(true)
		nodes[0].finishOne()
		time.Sleep(5*time.Second - time.Nanosecond)
		clusterSync(nodes)
		assert.False(t, n.Stats().Cluster.Stale)
		time.Sleep(time.Nanosecond)
		assert.True(t, n.Stats().Cluster.Stale)
		assert.Equal(t, 5*time.Second, n.Stats().Cluster.TopicAge)

		n.offer(3, Request{})
		clusterSync(nodes)
		assert.Equal(t, 1, n.sharedPool().Local.Running, "it decides on the last counts")
		assert.Equal(t, Reason{Cause: CausePoolRunning, Name: DefaultPool, Used: 3, Limit: 3, Stale: true}, n.lastReason())

		topics[1].SetCutOff(false)
		clusterSync(nodes)
		clusterSync(nodes)
		assert.False(t, n.lastReason().Stale)
		assert.Equal(t, 2, n.sharedPool().Local.Running)
		assert.Equal(t, n.sharedPool().Cluster, nodes[0].sharedPool().Cluster)
	})
}

func TestClusterQueueBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, script := clusterScripted(t, Pool{MaxRunning: new(1), MaxQueued: new(4)})
		script.tell(n, clusterEntry("other", 1, Usage{Running: 1, Queued: 4}))
		n.offer(1, Request{})
		assert.Equal(t, 1, n.sharedPool().Local.Queued, "the first waiter is always let in")

		_, err := n.Acquire(t.Context(), Request{})
		assert.Equal(t, refusal(ErrOverloaded, Reason{Cause: CausePoolQueue, Name: DefaultPool, Used: 5, Limit: 4}), err)
	})
}

func TestClusterNodeLeavesOnceDrained(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hub Hub
		observer := clusterStart(t, clusterConfig("observer", hub.Join(), Pool{}))
		g, err := New(clusterConfig("leaver", hub.Join(), Pool{}))
		require.NoError(t, err)
		ticket, err := g.Acquire(t.Context(), Request{})
		require.NoError(t, err)
		g.Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, g.Wait(ctx), context.DeadlineExceeded)
		observer.heartbeat()
		assert.Equal(t, 1, observer.sharedPool().Cluster.Running, "running work counts after Close")

		ticket.Release()
		require.NoError(t, g.Wait(t.Context()))
		observer.heartbeat()
		assert.Empty(t, observer.Stats().Cluster.Entries)
	})
}

func TestClusterNodeLeavesWithOnlyWaiters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hub Hub
		pool := Pool{MaxRunning: new(1)}
		holder := clusterStart(t, clusterConfig("holder", hub.Join(), pool))
		holder.offer(1, Request{})
		holder.heartbeat()
		g, err := New(clusterConfig("leaver", hub.Join(), pool))
		require.NoError(t, err)
		synctest.Wait()

		time.AfterFunc(time.Second, g.Close)
		_, err = g.Acquire(t.Context(), Request{})
		require.ErrorIs(t, err, ErrClosed)
		require.NoError(t, g.Wait(t.Context()))
		holder.heartbeat()
		assert.Empty(t, holder.Stats().Cluster.Entries)
	})
}

func TestClusterHubKeepsTheLatestIncarnation(t *testing.T) {
	var hub Hub
	reader, crashed, restarted := hub.Join(), hub.Join(), hub.Join()
	old := clusterEntry("node", 9, Usage{Running: 3})
	current := Entry{Key: old.Key, Incarnation: old.Incarnation + 1, Sequence: 1}
	crashed.Exchange([]Entry{old})
	restarted.Exchange([]Entry{current})
	crashed.Exchange([]Entry{old})
	assert.Equal(t, Update{InTouch: true, Snapshot: true, Entries: []Entry{current}}, reader.Exchange(nil))

	restarted.Leave()
	crashed.Leave()
	current.Deleted = true
	assert.Equal(t, Update{InTouch: true, Entries: []Entry{current}}, reader.Exchange(nil))
	assert.Zero(t, crashed.Exchange([]Entry{old}))
}
