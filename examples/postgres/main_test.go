//go:build integration && unix

package main

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// stallAt waits at the given row for as long as hold's lock is held.
func stallAt(row int) string {
	return fmt.Sprintf("SELECT n, CASE WHEN n = %d THEN pg_advisory_xact_lock_shared(1)::text END FROM generate_series(1, 10000) n", row)
}

const stalled = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"

func (r *rig) hold(t *testing.T) (release func()) {
	tx := must(r.admin.BeginTx(t.Context(), nil))
	must(tx.Exec("SELECT pg_advisory_xact_lock(1)"))
	return func() { require.NoError(t, tx.Rollback()) }
}

func TestSlowQueriesFillEveryConnection(t *testing.T) {
	r := newRig(t)
	for name, row := range map[string]int{"before the first row": 1, "between rows": 9000} {
		t.Run(name, func(t *testing.T) {
			release := r.hold(t)
			var callers sync.WaitGroup
			for _, tenant := range []string{"acme", "globex"} {
				client := r.client(t, tenant)
				for range connections {
					callers.Go(func() {
						table, err := client.Query(t.Context(), &sched.Request{Query: stallAt(row), Group: "claimed"})
						defer table.Release()
						if assert.NoError(t, err) {
							assert.Equal(t, 10_000, table.Rows())
						}
					})
				}
			}
			assert.EventuallyWithT(t, func(t *assert.CollectT) {
				assert.Equal(t, connections, r.count(stalled))
				assert.Zero(t, r.gate.Stats().Permits.Inbound)
				groups := map[string]int{}
				for _, request := range r.gate.Requests() {
					groups[request.Group]++
				}
				assert.Equal(t, map[string]int{"acme": connections, "globex": connections}, groups)
			}, patience, poll)
			release()
			callers.Wait()
		})
	}
}

func TestStreamsToSlowReadersFinish(t *testing.T) {
	const streams, rows, width = 200, 3000, 4000 // 12 MB each, which is more than the sockets hold
	r := newRig(t)
	clients := []*transport.Client{r.client(t, "acme"), r.client(t, "globex")}
	req := &sched.Request{Query: fmt.Sprintf("SELECT n, repeat('x', %d)::bytea FROM generate_series(1, %d) n", width, rows)}
	begun := time.Now()
	var readers sync.WaitGroup
	for i := range streams {
		readers.Go(func() {
			seen := 0
			for table, err := range clients[i%len(clients)].Stream(t.Context(), req) {
				if !assert.NoError(t, err) {
					return
				}
				for row, err := range datatable.Scan[struct{ N int }](table) {
					seen++
					if err != nil || row.N != seen {
						t.Errorf("row %d is %d, error %v", seen, row.N, err)
						return
					}
				}
				time.Sleep(50 * time.Millisecond)
			}
			assert.Equal(t, rows, seen)
		})
	}
	readers.Wait()
	t.Log(streams, "streams took", time.Since(begun))
	assert.Zero(t, r.db.Stats().WaitCount, "requests queue in the gate, not for a connection")
}

func TestFailuresEndTheQuery(t *testing.T) {
	r := newRig(t)
	client := r.client(t, "acme")
	const endless = "SELECT generate_series(1, 1e15::bigint)"
	for cause, req := range map[string]*sched.Request{
		"syntax error":     {Query: "not SQL"},
		"division by zero": {Query: "SELECT 1 / (50000 - n) FROM generate_series(1, 50000) n"},
		"NaN":              {Query: endless + ", 'NaN'::numeric"},
		"too_large":        {Query: endless, MaxResponseBytes: 1 << 20},
		"deadline":         {Query: "SELECT pg_sleep(600)", Timeout: 200 * time.Millisecond},
	} {
		table, err := client.Query(t.Context(), req)
		require.Nil(t, table)
		assert.ErrorContains(t, err, cause)
	}
	for _, err := range client.Stream(t.Context(), &sched.Request{Query: endless}) {
		require.NoError(t, err)
		break
	}
	assert.Eventually(t, func() bool {
		return r.count("SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND pid <> pg_backend_pid()") == 0
	}, patience, poll)

	_, err := r.client(t, "").Query(t.Context(), &sched.Request{Query: "SELECT 1"})
	assert.ErrorIs(t, err, sched.ErrDenied)
}
