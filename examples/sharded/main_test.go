package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/examples/internal/loopback"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

func TestEveryShardsRowsArriveOnce(t *testing.T) {
	databuffertest.CheckLeaks(t)
	client := loopback.Serve(t, store{shards: 6, rowsPerShard: 200_000}, gate.Limits{})
	for _, whole := range []bool{true, false} {
		seen := make([]bool, 600_000)
		rows, err := loopback.Fetch(t, client, &sched.Request{Query: "2"}, whole, func(table *datatable.Table) {
			ids, err := datatable.Read[int64](table, 1)
			require.NoError(t, err)
			for _, id := range ids.All() {
				seen[id/2] = true
			}
		})
		require.NoError(t, err)
		assert.Equal(t, len(seen), rows)
		assert.NotContains(t, seen, false)
	}
}

func TestShardsShareTheRequestsLimits(t *testing.T) {
	databuffertest.CheckLeaks(t)
	// One shard makes 2.4 MB, so only together do they pass either limit.
	limits := gate.Limits{Pools: map[string]gate.Pool{"small": {MaxRequestMemory: 8 << 20}}}
	client := loopback.Serve(t, store{shards: 6, rowsPerShard: 200_000}, limits)
	_, err := loopback.Fetch(t, client, &sched.Request{Query: "1", Pool: "small"}, true, nil)
	assert.ErrorIs(t, err, sched.ErrResourceLimit)
	_, err = loopback.Fetch(t, client, &sched.Request{Query: "1", MaxResponseBytes: 8 << 20}, false, nil)
	assert.ErrorIs(t, err, datatable.ErrTooLarge)
}
