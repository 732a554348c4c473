//go:build !race

package conformance

import (
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Both ends are in this process, so both are counted.
func TestAllocationOfAWarmResponse(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection would empty the pools
	const size = 64 << 20
	for name, tc := range map[string]struct {
		start starter
		share float64
	}{"tcp": {startTCP, 0.001}, "grpc": {startGRPC, 0.02}} {
		t.Run(name, func(t *testing.T) {
			c := tc.start(t, settings{scheduler: runner(t, counting)}).connect()
			var samples []uint64
			for range 15 {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				table, err := c.Query(t.Context(), rows(size/rowBytes))
				require.NoError(t, err)
				require.Greater(t, table.Size(), size)
				table.Release()
				runtime.ReadMemStats(&after)
				samples = append(samples, after.TotalAlloc-before.TotalAlloc)
			}
			warm := samples[6:]
			slices.Sort(warm)
			median := float64(warm[len(warm)/2])
			t.Logf("%.0f bytes, %.4f%% of the response", median, 100*median/size)
			assert.Less(t, median, tc.share*size)
		})
	}
}
