package gate

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFanOutRunsEachPartOnceAndWidthAtATime(t *testing.T) {
	withRig(t, Config{Policy: BoundedFCFS}, func(t *testing.T, r *rig) {
		for _, c := range []struct{ declared, parts, rounds int }{{0, 3, 3}, {2, 5, 3}, {100, 18, 3}, {100, 19, 4}, {4, 0, 0}} {
			j, began := r.run(Request{Parts: c.declared}), time.Now()
			calls := make([]int, c.parts)
			require.NoError(t, j.ticket.FanOut(j.ctx, c.parts, func(_ context.Context, part int) error {
				calls[part]++
				time.Sleep(time.Second)
				return nil
			}))
			assert.Equal(t, time.Duration(c.rounds)*time.Second, time.Since(began), "%+v", c)
			for _, n := range calls {
				assert.Equal(t, 1, n)
			}
			j.finish()
		}
	})
}

func TestNestedFanOutStaysWithinTheWidth(t *testing.T) {
	withLimits(t, Limits{}, func(t *testing.T, r *rig) {
		j, began := r.run(Request{Parts: 2}), time.Now()
		require.NoError(t, j.ticket.FanOut(j.ctx, 2, func(ctx context.Context, _ int) error {
			return j.ticket.FanOut(ctx, 3, func(context.Context, int) error { time.Sleep(time.Second); return nil })
		}))
		assert.Equal(t, 3*time.Second, time.Since(began))
	})
}

func TestFirstFailureEndsAFanOut(t *testing.T) {
	for want, fail := range map[string]func(*job) error{
		"failed":                             func(*job) error { return errors.New("failed") },
		"gate: the task panicked":            func(*job) error { panic("secret") },
		"gate: the task ended its goroutine": func(*job) error { runtime.Goexit(); return nil },
		"context canceled":                   func(j *job) error { j.abandon(); return nil },
	} {
		withLimits(t, Limits{}, func(t *testing.T, r *rig) {
			j := r.run(Request{Parts: 3})
			var begun atomic.Int64
			require.EqualError(t, j.ticket.FanOut(j.ctx, 100, func(ctx context.Context, part int) error {
				begun.Add(1)
				if part == 0 {
					time.Sleep(time.Second)
					return fail(j)
				}
				<-ctx.Done()
				return ctx.Err()
			}), want)
			assert.EqualValues(t, 3, begun.Load())
		})
	}
}
