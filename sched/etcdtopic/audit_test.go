package etcdtopic_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/etcd/api/v3/mvccpb"
)

const (
	differs = "differ from what the watch reported"
	// Two audits, and the time to join again.
	recovery = 2500 * time.Millisecond
)

func running(count int) string {
	return fmt.Sprintf(`{"version":1,"pools":{"default":{"running":%d}}}`, count)
}

// restore goes back to a revision and keeps the leases. What meanwhile writes comes before any node is back.
func (f *fakeEtcd) restore(revision int, meanwhile func()) {
	f.do(func() {
		f.history = slices.Clone(f.history[:revision])
		meanwhile()
	})
}

func (f *fakeEtcd) advance(writes int) {
	for range writes {
		f.record(mvccpb.Event_PUT, "/unwatched", "", 0)
	}
}

func TestRestoredFromASnapshot(t *testing.T) {
	type story struct {
		lost  func(*fakeEtcd) // between the snapshot and the restore
		early func(*fakeEtcd) // on the restored etcd, at revisions that the watch has passed
		hears int
	}
	put := func(name string, count int) func(*fakeEtcd) {
		return func(f *fakeEtcd) { f.record(mvccpb.Event_PUT, directory+name, running(count), 1) }
	}
	leave := func(f *fakeEtcd) { f.record(mvccpb.Event_DELETE, directory+"b", "", 0) }
	nothing := func(*fakeEtcd) {}
	for name, c := range map[string]story{
		"a write is undone":           {put("b", 5), nothing, 1},
		"a node is gone":              {put("c", 5), nothing, 1},
		"a node is back":              {leave, nothing, 1},
		"a revision has a new value":  {put("b", 5), put("b", 7), 7},
		"a node joins unseen":         {put("c", 5), put("d", 7), 8},
		"a node leaves unseen":        {put("b", 5), leave, 0},
		"only the watch is misplaced": {func(f *fakeEtcd) { put("c", 5)(f); f.record(mvccpb.Event_DELETE, directory+"c", "", 0) }, put("b", 7), 7},
	} {
		for _, otherWrites := range []int{0, 50} {
			t.Run(fmt.Sprintf("%s, %d other writes", name, otherWrites), func(t *testing.T) {
				inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
					etcd.plant("b", running(1))
					a := etcd.start(t, "a")
					pass(time.Second)
					snapshot := etcd.revision()
					etcd.do(func() { c.lost(etcd) })
					pass(3100 * time.Millisecond)
					require.Empty(t, a.log.String())

					etcd.restore(snapshot, func() { c.early(etcd); etcd.advance(otherWrites) })
					pass(recovery)
					assert.Equal(t, c.hears, a.hears())
					assert.Contains(t, a.log.String(), differs)
					etcd.plant("new", running(10))
					pass(200 * time.Millisecond)
					assert.Equal(t, c.hears+10, a.hears(), "the watch works again")
				})
			})
		}
	}
}

func TestRestoreUndoesAWriteThatWasNeverWatched(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		a := etcd.start(t, "a")
		pass(1050 * time.Millisecond)
		snapshot := etcd.revision()
		etcd.do(func() { etcd.watchDelay = time.Hour })
		a.run(2)
		pass(100 * time.Millisecond)
		require.Greater(t, etcd.revision(), snapshot)

		etcd.restore(snapshot, func() { etcd.watchDelay = 0 })
		pass(recovery)
		assert.Contains(t, string(etcd.keys()[directory+"a"].Value), `"running":2`)
	})
}

func TestLateWatchIsNoRestore(t *testing.T) {
	inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
		etcd.watchDelay = 150 * time.Millisecond
		a := etcd.start(t, "a")
		for i := range 100 {
			name := fmt.Sprint("brief/", i)
			etcd.plant(name, running(1))
			pass(230 * time.Millisecond)
			etcd.do(func() { etcd.record(mvccpb.Event_DELETE, directory+name, "", 0) })
			a.run(1)
			pass(470 * time.Millisecond)
		}
		assert.Empty(t, a.log.String())
	})
}

func TestLargeClusterAuditsLessOften(t *testing.T) {
	for nodes, reads := range map[int]int{3: 20, 500: 4} {
		inBubble(t, func(t *testing.T, etcd *fakeEtcd) {
			for i := range nodes - 1 {
				etcd.plant(fmt.Sprint(i), running(0))
			}
			etcd.start(t, "a")
			pass(time.Millisecond)
			etcd.do(func() { etcd.reads = 0 })
			pass(20 * time.Second)
			etcd.do(func() { assert.Equal(t, reads, etcd.reads) })
		})
	}
}
