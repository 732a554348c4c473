package etcdtopic_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/tablewire/tablewire/sched/etcdtopic"
	"github.com/tablewire/tablewire/sched/gate"
)

const directory = "/tablewire/nodes/"

type node struct {
	*gate.Gate
	t     *testing.T
	topic *etcdtopic.Topic
	log   *strings.Builder
}

func inBubble(t *testing.T, test func(*testing.T, *fakeEtcd)) {
	synctest.Test(t, func(t *testing.T) { test(t, newFakeEtcd()) })
}

func (f *fakeEtcd) topic(t *testing.T, config etcdtopic.Config) *etcdtopic.Topic {
	topic, err := etcdtopic.New(&clientv3.Client{KV: f, Lease: f, Watcher: f}, config)
	require.NoError(t, err)
	t.Cleanup(func() { _ = topic.Close() })
	return topic
}

func (f *fakeEtcd) start(t *testing.T, name string) node {
	log := new(strings.Builder)
	topic := f.topic(t, etcdtopic.Config{Node: name, Logger: slog.New(slog.NewTextHandler(log, nil))})
	g, err := gate.New(gate.Config{Node: name, Topic: topic, Limits: gate.Limits{Permits: 1000}})
	require.NoError(t, err)
	t.Cleanup(func() {
		g.Close()
		assert.NoError(t, g.Wait(context.Background()))
	})
	return node{g, t, topic, log}
}

// plant writes a value as another node would.
func (f *fakeEtcd) plant(name, value string) {
	f.do(func() { f.record(mvccpb.Event_PUT, directory+name, value, 1) })
}

func (n node) run(count int) {
	for range count {
		ticket, err := n.Acquire(n.t.Context(), gate.Request{})
		require.NoError(n.t, err)
		n.t.Cleanup(ticket.Release)
	}
}

// hears returns how many the node believes to be running elsewhere.
func (n node) hears() int {
	pool := n.Stats().Pools[0]
	return pool.Cluster.Running - pool.Local.Running
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestBadConfig(t *testing.T) {
	for message, config := range map[string]etcdtopic.Config{
		"Node is empty": {},
		"TTL is -1s":    {Node: "a", TTL: -time.Second},
		"TTL is 1.5s":   {Node: "a", TTL: 1500 * time.Millisecond},
	} {
		_, err := etcdtopic.New(&clientv3.Client{}, config)
		assert.ErrorContains(t, err, message)
	}
	_, err := etcdtopic.New(nil, etcdtopic.Config{Node: "a"})
	assert.ErrorContains(t, err, "client is nil")
}

// Nodes of other releases depend on these bytes.
func TestStoredFormat(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		const pools = `{"a/b":{"running":1,"queued":2,"estimated_bytes":3,"actual_bytes":4,"in_use_bytes":5,"turn":6,"blocked":1}}`
		entry := gate.Entry{
			Key: gate.Key{Pool: "a/b", Node: "rack/1"}, Turn: 6, Blocked: 1,
			Usage: gate.Usage{Running: 1, Queued: 2, EstimatedBytes: 3, ActualBytes: 4, InUseBytes: 5},
		}
		etcd.plant("rack/1", `{"version":1,"writer":"w","added_later":[1],"pools":`+pools+`}`)
		reader := etcd.start(t, "rack")
		etcd.topic(t, etcdtopic.Config{Node: "rack/1", Prefix: "/tablewire/other/"}).Exchange([]gate.Entry{entry, {Key: gate.Key{Pool: "idle"}}})
		pass(time.Second)

		assert.Regexp(t, `^\{"version":1,"writer":"[^"]+","pools":\Q`+pools+`\E\}$`, string(etcd.keys()["/tablewire/other/nodes/rack/1"].Value))
		entry.Sequence = 1
		assert.Equal(t, []gate.Entry{entry}, reader.Stats().Cluster.Entries)
	})
}

func TestBlocked(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		a, b := etcd.topic(t, etcdtopic.Config{Node: "a"}), etcd.start(t, "b")
		for _, blocked := range []int{0, 5, 2, 0} {
			a.Exchange([]gate.Entry{{Key: gate.Key{Pool: gate.DefaultPool, Node: "a"}, Usage: gate.Usage{Queued: 5}, Blocked: blocked}})
			pass(time.Second)
			entries := b.Stats().Cluster.Entries
			require.Len(t, entries, 1)
			assert.Equal(t, blocked, entries[0].Blocked)
		}
		assert.NotContains(t, string(etcd.keys()[directory+"a"].Value), "blocked")
	})
}

func TestWritesOnlyChangesAndOncePerHeartbeat(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		a, b := etcd.start(t, "a"), etcd.start(t, "b")
		a.run(2)
		pass(time.Second + time.Millisecond)
		assert.Equal(t, 2, b.hears())
		quiet := etcd.revision()
		pass(time.Minute)
		assert.Equal(t, quiet, etcd.revision())
		assert.Less(t, b.Stats().Cluster.TopicAge, 100*time.Millisecond, "a quiet topic is in touch")

		for range 100 {
			a.run(1)
			pass(10 * time.Millisecond)
		}
		assert.Equal(t, quiet+10, etcd.revision())
		assert.Empty(t, a.log.String()+b.log.String())
	})
}

func TestManyPoolsAreOneWrite(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		var entries []gate.Entry
		for i := range 500 {
			entries = append(entries, gate.Entry{Key: gate.Key{Pool: fmt.Sprint(i), Node: "a"}, Usage: gate.Usage{Running: 1}})
		}
		a, b := etcd.topic(t, etcdtopic.Config{Node: "a"}), etcd.start(t, "b")
		a.Exchange(entries)
		pass(time.Second)
		assert.Len(t, b.Stats().Cluster.Entries, 500)

		entries[0].Deleted, entries[1].Running = true, 0
		a.Exchange(entries[:2])
		pass(time.Second)
		assert.Len(t, b.Stats().Cluster.Entries, 498)
		assert.Equal(t, 3, etcd.revision())
	})
}

func TestCloseFreesTheShare(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		a, b := etcd.start(t, "a"), etcd.start(t, "b")
		a.run(2)
		pass(time.Second)
		require.NoError(t, a.topic.Close())
		require.NoError(t, a.topic.Close())
		pass(200 * time.Millisecond)
		assert.Zero(t, b.hears())
		assert.Len(t, etcd.keys(), 1)
		assert.False(t, a.topic.Exchange(nil).InTouch)

		etcd.do(func() { etcd.away = true })
		assert.ErrorIs(t, b.topic.Close(), context.DeadlineExceeded)
	})
}

func TestReportsLiveNodes(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		const idle = `{"version":1}`
		a := etcd.topic(t, etcdtopic.Config{Node: "a", Logger: slog.New(slog.DiscardHandler)})
		news := func() []string {
			pass(100 * time.Millisecond)
			return a.Exchange(nil).Nodes
		}
		assert.Nil(t, news(), "before etcd has answered")
		assert.Equal(t, []string{}, news())

		etcd.plant("c", running(1))
		etcd.plant("b", idle)
		etcd.plant("", idle)
		etcd.plant("unreadable", "?")
		assert.Equal(t, []string{"b", "c"}, news())
		etcd.plant("c", idle)
		etcd.plant("b", "?")
		assert.Nil(t, news(), "neither has left")

		etcd.do(func() { etcd.record(mvccpb.Event_PUT, directory+"b", idle, clientv3.NoLease) })
		assert.Equal(t, []string{"c"}, news())
		etcd.do(func() { etcd.record(mvccpb.Event_DELETE, directory+"c", "", 0) })
		assert.Equal(t, []string{}, news())
	})
}

func TestForgetsAPeerThatLeftUnheard(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		etcd.plant("b", `{"version":1}`)
		a := etcd.start(t, "a")
		pass(time.Second)
		require.Equal(t, []string{"b"}, a.Stats().Cluster.Peers)
		etcd.restore(0, func() {})
		pass(recovery)
		assert.Empty(t, a.Stats().Cluster.Peers)
	})
}

func TestAwayAtStart(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		etcd.away = true
		a, b := etcd.start(t, "a"), etcd.start(t, "b")
		a.run(2)
		pass(time.Minute)
		assert.True(t, a.Stats().Cluster.Stale)
		assert.Equal(t, 1, strings.Count(a.log.String(), "out of touch"))

		etcd.do(func() { etcd.away = false })
		pass(time.Second)
		assert.False(t, a.Stats().Cluster.Stale)
		assert.Equal(t, 2, b.hears())
		assert.Contains(t, a.log.String(), "in touch with etcd again")
	})
}

func TestRecovers(t *testing.T) {
	for name, meanwhile := range map[string]func(*fakeEtcd){
		"outage":     func(*fakeEtcd) {},
		"lost data":  func(f *fakeEtcd) { f.history, f.leases = nil, map[clientv3.LeaseID]bool{} },
		"lost lease": func(f *fakeEtcd) { clear(f.leases) },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
				a, b := etcd.start(t, "a"), etcd.start(t, "b")
				for range 20 {
					a.run(1)
					pass(time.Second)
				}
				etcd.do(func() { etcd.away = true })
				a.run(1)
				pass(6 * time.Second)
				assert.True(t, b.Stats().Cluster.Stale)
				assert.Equal(t, 20, b.hears())

				etcd.do(func() { meanwhile(etcd); etcd.away = false })
				pass(time.Second)
				assert.False(t, b.Stats().Cluster.Stale)
				assert.Equal(t, 21, b.hears())
				assert.Contains(t, b.log.String(), "renewing the lease: context deadline exceeded")
			})
		})
	}
}

func TestCompaction(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		etcd.plant("gone", `{"version":1,"pools":{"default":{"running":3}}}`)
		a := etcd.start(t, "a")
		pass(time.Second)
		require.Equal(t, 3, a.hears())
		etcd.do(func() {
			etcd.record(mvccpb.Event_DELETE, directory+"gone", "", 0)
			etcd.record(mvccpb.Event_PUT, directory+"new", `{"version":1,"pools":{"default":{"running":1}}}`, 1)
			etcd.compacted = len(etcd.history)
		})
		pass(time.Second)
		assert.Equal(t, 1, a.hears())
		assert.Contains(t, a.log.String(), "compacted")
	})
}

func TestRestoresItsKey(t *testing.T) {
	const key = directory + "a"
	for log, damage := range map[string]func(f *fakeEtcd){
		"was deleted":     func(f *fakeEtcd) { f.record(mvccpb.Event_DELETE, key, "", 0) },
		"was overwritten": func(f *fakeEtcd) { f.record(mvccpb.Event_PUT, key, "?", 0) },
		"had timed out": func(f *fakeEtcd) {
			value := string(f.keysAt(len(f.history))[key].Value)
			f.record(mvccpb.Event_PUT, key, strings.NewReplacer(`/1"`, `/0"`, `"running":2`, `"running":9`).Replace(value), 1)
		},
	} {
		inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
			a, b := etcd.start(t, "a"), etcd.start(t, "b")
			a.run(2)
			pass(time.Second)
			etcd.do(func() { damage(etcd) })
			pass(time.Second)
			assert.Equal(t, 2, b.hears())
			assert.Contains(t, a.log.String(), log)
		})
	}
}

func TestRefusedWritesAreOutOfTouch(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		a := etcd.start(t, "a")
		pass(time.Second)
		etcd.do(func() { etcd.putError = rpctypes.ErrNoSpace })
		a.run(1)
		pass(6 * time.Second)
		assert.True(t, a.Stats().Cluster.Stale)
		assert.Equal(t, 1, strings.Count(a.log.String(), "database space exceeded"))
	})
}

func TestRestartWithTheClockSetBack(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		b := etcd.start(t, "b")
		key := gate.Key{Pool: gate.DefaultPool, Node: "a"}
		before := etcd.topic(t, etcdtopic.Config{Node: "a", Logger: slog.New(slog.DiscardHandler)})
		before.Exchange([]gate.Entry{{Key: key, Incarnation: 1 << 63, Sequence: 99, Usage: gate.Usage{Running: 5}}})
		pass(time.Second)
		require.Equal(t, 5, b.hears())

		after := etcd.start(t, "a")
		pass(time.Second)
		assert.Zero(t, b.hears(), "an idle node clears what it left")
		after.run(1)
		pass(time.Second)
		require.NoError(t, before.Close(), "as when the old lease expires")
		pass(time.Second)
		assert.Equal(t, 1, b.hears())
		assert.Empty(t, after.log.String())
	})
}

func TestTwoNodesWithOneName(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		first, second, b := etcd.start(t, "a"), etcd.start(t, "a"), etcd.start(t, "b")
		for range 5 {
			first.run(1)
			pass(time.Second)
			second.run(2)
			pass(time.Second)
		}
		for _, n := range []node{first, second} {
			assert.Equal(t, 1, strings.Count(n.log.String(), "another live node has this name"))
		}
		quiet := etcd.revision()
		pass(time.Minute)
		assert.Equal(t, quiet, etcd.revision(), "they do not fight over the key")

		require.NoError(t, second.topic.Close())
		pass(time.Second)
		assert.Equal(t, 5, b.hears())
	})
}

func TestValueWithNoLeaseClearsWhatItOverwrote(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		const counts = `{"version":1,"pools":{"default":{"running":3}}}`
		a := etcd.start(t, "a")
		for _, value := range []string{counts, "junk"} {
			etcd.plant("b", counts)
			pass(time.Second)
			require.Equal(t, 3, a.hears())
			etcd.do(func() { etcd.record(mvccpb.Event_PUT, directory+"b", value, clientv3.NoLease) })
			pass(time.Second)
			assert.Zero(t, a.hears(), value)
		}
		assert.EqualValues(t, 2, a.Stats().Cluster.Malformed)
	})
}

func TestMalformedValues(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		a := etcd.start(t, "a")
		etcd.plant("b", `{"version":1,"pools":{"default":{"running":3}}}`)
		pass(time.Second)
		values := []string{
			``, `null`, `{}`, `[1]`, `{"version":1,"pools":`, `{"version":2,"pools":{"default":{"running":9}}}`,
			`{"version":1,"pools":{"default":{"running":"9"}}}`, `{"version":1,"pools":{"default":{"running":1e99}}}`,
			`{"version":1,"pools":{"default":{"running":-1}}}`,
			`{"version":1,"pools":{"default":{"queued":2,"blocked":-1}}}`, `{"version":1,"pools":{"default":{"queued":2,"blocked":3}}}`,
			`{"version":1,"pools":{"default":{"queued":2,"blocked":"1"}}}`, `{"version":1,"pools":{"default":{"queued":2,"blocked":1.5}}}`,
		}
		for _, value := range values {
			etcd.plant("b", value)
			pass(time.Second)
			assert.Equal(t, 3, a.hears(), value)
		}
		etcd.do(func() {
			etcd.record(mvccpb.Event_PUT, directory+"no lease\n", `{"version":1,"pools":{"default":{"running":9}}}`, 0)
			etcd.record(mvccpb.Event_DELETE, directory+"b", "", 0)
		})
		pass(time.Second)
		assert.Zero(t, a.hears())
		assert.EqualValues(t, len(values)+1, a.Stats().Cluster.Malformed)
		assert.Equal(t, 1, strings.Count(a.log.String(), "key=/tablewire/nodes/b"))
	})
}
