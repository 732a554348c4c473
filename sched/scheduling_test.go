package sched_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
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

const (
	smallBlockBytes = 4 * databuffer.PageSize
	smallBlockRows  = smallBlockBytes / 8
)

// A node is a runner whose requests each bring their own handler.
type node struct {
	*sched.Runner
	t      *testing.T
	gate   *gate.Gate
	groups int
}

func onEveryPolicy(t *testing.T, limits gate.Limits, test func(*testing.T, *node)) {
	for _, policy := range gate.Policies() {
		onPolicy(t, policy, limits, test)
	}
}

// onPolicy runs test, and checks that it leaves no page, goroutine or count behind.
func onPolicy(t *testing.T, policy gate.Policy, limits gate.Limits, test func(*testing.T, *node)) {
	t.Run(string(policy), func(t *testing.T) {
		inBubble(t, func(t *testing.T) {
			limits.Workloads.Collect = policy == gate.Workload
			g, err := gate.New(gate.Config{Policy: policy, Limits: limits})
			require.NoError(t, err)
			n := &node{t: t, gate: g}
			n.rebuild(sched.Config{BlockBytes: smallBlockBytes})
			test(t, n)

			synctest.Wait()
			s := g.Stats()
			assert.Empty(t, g.Requests())
			assert.Equal(t, gate.MemoryStats{LimitBytes: s.Memory.LimitBytes}, s.Memory)
			assert.Equal(t, gate.PermitStats{Limit: s.Permits.Limit, CallbackReserve: s.Permits.CallbackReserve}, s.Permits)
			for _, p := range s.Pools {
				assert.Zero(t, p.Local)
				assert.Equal(t, p.Queued, p.Dequeued+p.TimedOut+p.Cancelled+p.Removed)
			}
		})
	})
}

// rebuild gives the node a new runner on the same gate.
func (n *node) rebuild(config sched.Config) {
	config.Gate = n.gate
	var err error
	n.Runner, err = sched.New(sched.HandlerFunc(func(ctx context.Context, req *sched.Request, res *sched.Result) error {
		return req.Body.(work)(ctx, res)
	}), config)
	require.NoError(n.t, err)
}

type work func(context.Context, *sched.Result) error

func writing(rows int) work {
	return func(_ context.Context, res *sched.Result) error { return writeRows(res, rows) }
}

// endlessRows writes until the request is stopped.
func endlessRows(_ context.Context, res *sched.Result) error {
	for {
		if err := writeRows(res, 1024); err != nil {
			return err
		}
	}
}

// start gives each request a group of its own, so that no worker limit holds it back.
func (n *node) start(ctx context.Context, req sched.Request, handler work) *sched.Future {
	n.groups++
	return n.startIn(ctx, strconv.Itoa(n.groups), req, handler)
}

func (n *node) startIn(ctx context.Context, group string, req sched.Request, handler work) *sched.Future {
	req.Group, req.Body = group, handler
	return n.SubmitResponse(ctx, &req)
}

// takesTurns reports whether the policy is fair to groups.
func (n *node) takesTurns() bool {
	policy := n.Gate().Stats().Policy
	return policy == gate.RoundRobin || policy == gate.TokenBucket || policy == gate.Fair
}

// latency is how long a small request takes to be answered.
func (n *node) latency(p sched.Priority) time.Duration {
	began := time.Now()
	_, err := outcome(n.t, n.start(n.t.Context(), sched.Request{Priority: p}, writing(10)))
	require.NoError(n.t, err)
	return time.Since(began)
}

func stalledReader(ctx context.Context, block *databuffer.Buffer) error {
	defer block.Release()
	<-ctx.Done()
	return ctx.Err()
}

// countingReader takes delay over each block.
func countingReader(rows *atomic.Int64, delay time.Duration) sched.Sink {
	return func(_ context.Context, block *databuffer.Buffer) error {
		defer block.Release()
		time.Sleep(delay)
		table, err := datatable.Decode(block)
		if err != nil {
			return err
		}
		defer table.Release()
		rows.Add(int64(table.Rows()))
		return nil
	}
}

func TestStalledLowReadersHoldNoPermitAndBoundedMemory(t *testing.T) {
	const memory = 16 << 20
	onEveryPolicy(t, gate.Limits{Memory: memory}, func(t *testing.T, n *node) {
		ctx, disconnect := context.WithCancel(t.Context())
		defer disconnect()
		var futures []*sched.Future
		for range 10_000 {
			futures = append(futures, n.start(ctx, sched.Request{Priority: sched.Low, Sink: stalledReader}, endlessRows))
			synctest.Wait()
		}
		time.Sleep(2 * time.Second)
		s := n.Gate().Stats()
		assert.Zero(t, s.Permits.Inbound)
		assert.Greater(t, s.Memory.ActualBytes, int64(memory/4))
		assert.LessOrEqual(t, s.Memory.InUseBytes, int64(memory*3/4))
		assert.Equal(t, s.Memory.InUseBytes, s.Memory.StalledBytes)
		assert.Zero(t, n.latency(sched.High))

		disconnect()
		for i, f := range futures {
			want := gate.ErrOverloaded
			if local := s.Pools[0].Local; i < local.Running+local.Queued {
				want = context.Canceled
			}
			_, err := outcome(t, f)
			require.ErrorIs(t, err, want)
		}
	})
}

func TestHighShedsTheStreamThatHasStalledLongest(t *testing.T) {
	for name, limits := range map[string]gate.Limits{
		"for a slot": {Pools: map[string]gate.Pool{gate.DefaultPool: {MaxRunning: new(2)}}},
		"for memory": {Memory: 8 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			onEveryPolicy(t, limits, func(t *testing.T, n *node) {
				ctx, disconnect := context.WithCancel(t.Context())
				defer disconnect()
				began, stream := time.Now(), sched.Request{Priority: sched.Low, MemoryEstimate: 3 << 20, Sink: stalledReader}
				longest := n.start(ctx, stream, endlessRows)
				time.Sleep(time.Millisecond)
				spared := n.start(ctx, stream, endlessRows)

				_, err := outcome(t, n.start(ctx, sched.Request{Priority: sched.High, MemoryEstimate: 3 << 20}, writing(10)))
				require.NoError(t, err)
				assert.Equal(t, time.Second, time.Since(began))
				_, err = outcome(t, longest)
				require.ErrorIs(t, err, gate.ErrResourceLimit)
				assert.EqualValues(t, 245, sched.ExceptionFor(err).Code)

				time.Sleep(time.Minute)
				disconnect()
				_, err = outcome(t, spared)
				require.ErrorIs(t, err, context.Canceled)
				assert.EqualValues(t, 1, n.Gate().Stats().Shed)
			})
		})
	}
}

func TestStreamStalledOnItsLastBlockIsShed(t *testing.T) {
	onEveryPolicy(t, gate.Limits{Memory: 1 << 20}, func(t *testing.T, n *node) {
		stream := n.start(t.Context(), sched.Request{Priority: sched.Low, Sink: stalledReader}, writing(10))
		synctest.Wait()
		assert.Equal(t, gate.StateSending, n.Gate().Requests()[0].State)
		_, err := outcome(t, n.start(t.Context(), sched.Request{MemoryEstimate: 1 << 20}, writing(10)))
		require.NoError(t, err)
		_, err = outcome(t, stream)
		require.ErrorIs(t, err, gate.ErrResourceLimit)
	})
}

func TestLowStreamDelaysHighByOneBlockAtMost(t *testing.T) {
	const blocks, steps, blockTime = 20, 8, 8 * time.Millisecond
	onEveryPolicy(t, gate.Limits{Permits: 1}, func(t *testing.T, n *node) {
		var rows atomic.Int64
		stream := n.start(t.Context(), sched.Request{Priority: sched.Low, Sink: countingReader(&rows, 0)}, func(_ context.Context, res *sched.Result) (err error) {
			for i := 0; i < blocks*steps && err == nil; i++ {
				time.Sleep(blockTime / steps)
				err = writeRows(res, smallBlockRows/steps)
			}
			return err
		})
		for i := range 8 {
			time.Sleep(blockTime + time.Duration(i)*time.Millisecond + time.Microsecond)
			waited := n.latency(sched.High)
			assert.Positive(t, waited)
			assert.LessOrEqual(t, waited, blockTime)
		}
		assert.Equal(t, n.takesTurns(), n.latency(sched.Low) <= blockTime, "otherwise an equal priority waits for the whole stream")
		_, err := outcome(t, stream)
		require.NoError(t, err)
		assert.EqualValues(t, blocks*smallBlockRows, rows.Load())
	})
}

func TestStreamsThatShareFewConnectionsFinish(t *testing.T) {
	const streams, rowsEach = 20, 5 * smallBlockRows
	for _, yields := range []bool{false, true} {
		t.Run(fmt.Sprint("yielding for a connection: ", yields), func(t *testing.T) {
			onEveryPolicy(t, gate.Limits{Permits: 4}, func(t *testing.T, n *node) {
				connections := make(chan struct{}, 4)
				var rows atomic.Int64
				var futures []*sched.Future
				began := time.Now()
				for range streams {
					futures = append(futures, n.start(t.Context(), sched.Request{Sink: countingReader(&rows, time.Millisecond)}, func(_ context.Context, res *sched.Result) error {
						if yields {
							assert.NoError(t, res.Yield(func() error { connections <- struct{}{}; return nil }))
						} else {
							connections <- struct{}{}
						}
						defer func() { <-connections }()
						return writeRows(res, rowsEach)
					}))
					synctest.Wait()
				}
				for _, f := range futures {
					_, err := outcome(t, f)
					require.NoError(t, err)
				}
				assert.EqualValues(t, streams*rowsEach, rows.Load())
				sliced := n.Gate().Stats().Policy == gate.Fair
				assert.Equal(t, yields || sliced, time.Since(began) < time.Second, "only handlers that block need the spare permit")
			})
		})
	}
}

func TestCloseCutsNoStartedStream(t *testing.T) {
	const started, rowsEach = 6, 5 * smallBlockRows
	onEveryPolicy(t, gate.Limits{Permits: 2, Pools: map[string]gate.Pool{gate.DefaultPool: {MaxRunning: new(started)}}}, func(t *testing.T, n *node) {
		var rows atomic.Int64
		var futures []*sched.Future
		for range started + 3 {
			futures = append(futures, n.start(t.Context(), sched.Request{Sink: countingReader(&rows, time.Minute)}, writing(rowsEach)))
			synctest.Wait()
		}
		n.Gate().Close()
		require.NoError(t, n.Gate().Wait(t.Context()))
		assert.EqualValues(t, started*rowsEach, rows.Load())
		for i, f := range futures {
			if _, err := outcome(t, f); i < started {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, gate.ErrClosed)
			}
		}
	})
}

func TestHandlersThatWaitForTheirOwnQueriesComplete(t *testing.T) {
	for _, handlers := range []int{1, 8} {
		limits := gate.Limits{Permits: 8, Pools: map[string]gate.Pool{gate.DefaultPool: {MaxRunning: &handlers}}}
		onEveryPolicy(t, limits, func(t *testing.T, n *node) {
			var futures []*sched.Future
			for range handlers {
				futures = append(futures, n.start(t.Context(), sched.Request{}, func(ctx context.Context, _ *sched.Result) error {
					time.Sleep(time.Second)
					_, err := outcome(t, n.SubmitResponse(ctx, &sched.Request{Body: writing(smallBlockRows)}))
					return err
				}))
			}
			require.NoError(t, n.Gate().SetLimits(gate.Limits{Permits: 2, Pools: limits.Pools}))
			for _, f := range futures {
				_, err := outcome(t, f)
				require.NoError(t, err)
			}
			assert.EqualValues(t, handlers, n.Gate().Stats().Pools[0].Admitted)
		})
	}
}

func TestPagesStayChargedUntilTheResponseIsReleased(t *testing.T) {
	onEveryPolicy(t, gate.Limits{Memory: 1 << 20}, func(t *testing.T, n *node) {
		table, err := n.start(t.Context(), sched.Request{}, writing(80_000)).Wait(t.Context())
		require.NoError(t, err)
		synctest.Wait()
		assert.GreaterOrEqual(t, n.Gate().Stats().Memory.InUseBytes, int64(8*80_000))

		_, err = outcome(t, n.start(t.Context(), sched.Request{}, writing(80_000)))
		require.ErrorIs(t, err, gate.ErrResourceLimit, "growing past the limit")
		declared := n.start(t.Context(), sched.Request{MemoryEstimate: 800 << 10}, writing(80_000))
		synctest.Wait()
		assert.Equal(t, gate.CauseNodeMemory, n.Gate().Requests()[1].Reason.Cause)
		table.Release()
		_, err = outcome(t, declared)
		require.NoError(t, err)
	})
}

func TestStreamReservesTwoBlocksOrTheLimit(t *testing.T) {
	for memory, want := range map[int64]int64{8 << 20: 3 * smallBlockBytes, smallBlockBytes: smallBlockBytes} {
		onEveryPolicy(t, gate.Limits{Memory: memory}, func(t *testing.T, n *node) {
			_, err := outcome(t, n.start(t.Context(), sched.Request{Sink: discard}, func(context.Context, *sched.Result) error {
				assert.Equal(t, want, n.Gate().Stats().Memory.EstimatedBytes)
				return nil
			}))
			require.NoError(t, err)
		})
	}
}

func TestSpentBudgetStopsAPausedStream(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		workloads := gate.Workloads{Collect: true, Enforce: true, Budgets: map[string]gate.Budget{gate.DefaultWorkload: {Bytes: 4 << 20}}}
		r := newRunner(t, gate.Config{Policy: gate.Workload, Limits: gate.Limits{Workloads: workloads}}, func(ctx context.Context, _ *sched.Request, res *sched.Result) error {
			return endlessRows(ctx, res)
		})
		paused := r.SubmitResponse(t.Context(), &sched.Request{Sink: stalledReader})
		synctest.Wait()
		for _, f := range []*sched.Future{r.SubmitResponse(t.Context(), &sched.Request{Sink: discard}), paused} {
			_, err := outcome(t, f)
			require.ErrorIs(t, err, gate.ErrResourceLimit)
			assert.EqualValues(t, 245, sched.ExceptionFor(err).Code)
		}
	})
}

func TestShrinkEpochAndCloseUnderLoadLoseNoRequest(t *testing.T) {
	const rowsEach = 3 * smallBlockRows
	onEveryPolicy(t, gate.Limits{Permits: 8}, func(t *testing.T, n *node) {
		var rows, streamed atomic.Int64
		outcomes := make(chan error, 160)
		for _, change := range []func() error{
			func() error { return n.Gate().SetLimits(gate.Limits{Permits: 2, Memory: 512 << 10}) },
			func() error { return n.Gate().SetEpoch(2) },
			func() error { n.Gate().Close(); return nil },
			func() error { return n.Gate().Wait(t.Context()) },
		} {
			for i := range cap(outcomes) / 4 {
				req := sched.Request{Priority: sched.Priority(i%3 - 1), MemoryEstimate: int64(1+i%5/4) * 300 << 10}
				if i%2 == 0 {
					req.Sink = countingReader(&rows, time.Millisecond)
				}
				n.start(t.Context(), req, func(_ context.Context, res *sched.Result) error {
					time.Sleep(time.Millisecond)
					return writeRows(res, rowsEach)
				}).Then(func(table *databuffer.Buffer, err error) {
					table.Release()
					if err == nil && req.Sink != nil {
						streamed.Add(1)
					}
					outcomes <- err
				})
			}
			time.Sleep(1500 * time.Microsecond)
			require.NoError(t, change())
		}

		require.Len(t, outcomes, cap(outcomes))
		kinds := map[error]bool{}
		for range cap(outcomes) {
			err := <-outcomes
			if refused, ok := errors.AsType[*gate.Error](err); ok {
				err = refused.Kind
			}
			kinds[err] = true
		}
		assert.Equal(t, map[error]bool{nil: true, gate.ErrRejected: true, gate.ErrStaleEpoch: true, gate.ErrClosed: true}, kinds)
		assert.Equal(t, streamed.Load()*rowsEach, rows.Load())
	})
}

func TestSheddingInterruptsAHandlerBetweenBlocks(t *testing.T) {
	onEveryPolicy(t, gate.Limits{Pools: map[string]gate.Pool{gate.DefaultPool: {MaxRunning: new(1)}}}, func(t *testing.T, n *node) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		stream := n.start(ctx, sched.Request{Priority: sched.Low, Sink: stalledReader}, func(ctx context.Context, res *sched.Result) error {
			assert.NoError(t, writeRows(res, smallBlockRows*3/2))
			return res.Yield(func() error { <-ctx.Done(); return ctx.Err() })
		})
		assert.Equal(t, time.Second, n.latency(sched.High))
		_, err := outcome(t, stream)
		require.ErrorIs(t, err, gate.ErrResourceLimit)
	})
}
