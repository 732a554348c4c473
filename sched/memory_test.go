package sched_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

var oneBlob = datatable.Schema{{Name: "blob", Type: datatable.TypeBytes}}

// blobs writes rows of the given size, one a millisecond.
func blobs(count, size int) work {
	blob := []byte(strings.Repeat("x", size))
	return func(_ context.Context, res *sched.Result) (err error) {
		rows := res.Rows(oneBlob)
		for i := 0; i < count && err == nil; i++ {
			time.Sleep(time.Millisecond)
			rows.Bytes(blob)
			err = rows.EndRow()
		}
		return err
	}
}

func TestWholeResponsesThatDoNotFitTogetherTakeTurns(t *testing.T) {
	const limit, clients, each = 16 << 20, 12, 3
	for _, c := range []struct{ permits, percent, mostFailures int }{{2, 34, 0}, {12, 34, 0}, {2, 60, 2}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			for _, policy := range []gate.Policy{gate.FCFS, gate.Fair} {
				onPolicy(t, policy, gate.Limits{Permits: c.permits, Memory: limit}, func(t *testing.T, n *node) {
					var failures atomic.Int64
					var oneHasFinished atomic.Bool
					var all sync.WaitGroup
					for client := range clients {
						all.Go(func() {
							for range each {
								sizeIsKnown := oneHasFinished.Load()
								table, err := n.startIn(t.Context(), fmt.Sprint(client%3), sched.Request{}, blobs(c.percent, limit/100)).Wait(t.Context())
								if err != nil {
									assert.ErrorIs(t, err, sched.ErrResourceLimit)
									assert.False(t, sizeIsKnown)
									failures.Add(1)
								} else {
									oneHasFinished.Store(true)
								}
								assert.LessOrEqual(t, n.Gate().Stats().Memory.InUseBytes, int64(limit))
								time.Sleep(20 * time.Millisecond) // while it is sent
								table.Release()
							}
						})
					}
					all.Wait()
					if policy == gate.FCFS || c.mostFailures == 0 {
						assert.LessOrEqual(t, failures.Load(), int64(c.mostFailures))
					}
					assert.Less(t, failures.Load(), int64(clients*each/2))
				})
			}
		})
	}
}

func TestSlowlyReadStreamsWhoseBlocksOvershootAllFinish(t *testing.T) {
	onPolicy(t, gate.FCFS, gate.Limits{Permits: 2, Memory: 32 << 20}, func(t *testing.T, n *node) {
		n.rebuild(sched.Config{})
		var rows atomic.Int64
		var futures []*sched.Future
		for range 20 {
			futures = append(futures, n.start(t.Context(), sched.Request{Sink: countingReader(&rows, 300*time.Millisecond)}, blobs(13, 400_000)))
		}
		n.requireAll(futures...)
		assert.EqualValues(t, 20*13, rows.Load())
	})
}

func TestGrowthOfHighShedsStalledReaders(t *testing.T) {
	onEveryPolicy(t, gate.Limits{Permits: 2, Memory: 2 << 20}, func(t *testing.T, n *node) {
		ctx, disconnect := context.WithCancel(t.Context())
		var stalled []*sched.Future
		for range 8 {
			stalled = append(stalled, n.start(ctx, sched.Request{Sink: stalledReader}, endlessRows))
		}
		synctest.Wait()
		n.requireAll(n.start(t.Context(), sched.Request{Priority: sched.High}, blobs(10, 100_000)))
		assert.InDelta(t, 3, n.Gate().Stats().Shed, 1, "no more than it needs")
		disconnect()
		for _, f := range stalled {
			_, _ = outcome(t, f)
		}
	})
}

func TestResponseThatCanNeverFitFailsAtOnce(t *testing.T) {
	onEveryPolicy(t, gate.Limits{Memory: 1 << 20}, func(t *testing.T, n *node) {
		began := time.Now()
		_, err := outcome(t, n.start(t.Context(), sched.Request{}, endlessRows))
		require.ErrorIs(t, err, sched.ErrResourceLimit)
		assert.Zero(t, time.Since(began))
	})
}

func TestParallelPartsWaitForMemoryTogether(t *testing.T) {
	onPolicy(t, gate.FCFS, gate.Limits{Permits: 2, Memory: 4 << 20}, func(t *testing.T, n *node) {
		hog, err := n.Gate().Acquire(t.Context(), gate.Request{MemoryEstimate: 3<<20 + 400<<10})
		require.NoError(t, err)
		whole := n.start(t.Context(), sched.Request{Parts: 3}, func(_ context.Context, res *sched.Result) error {
			return res.Parallel(numbers, 3, func(_ context.Context, _ int, rows *datatable.Builder) error {
				return rows.AppendColumns(datatable.Values(make([]int64, 20*databuffer.PageSize/8)))
			})
		})
		time.Sleep(100 * time.Millisecond)
		assert.Positive(t, n.Gate().Stats().Memory.Growing)
		hog.Release()
		n.requireAll(whole)
	})
}
