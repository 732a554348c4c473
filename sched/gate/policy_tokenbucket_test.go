package gate

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (r *rig) balance(name string) int64 {
	r.mu.Lock()
	defer r.unlock()
	l := r.pools.defaultPool.lanes[laneKey{Normal.band(), name}]
	r.waitQueue.reindex(l)
	return l.bucket.Balance
}

func TestTokenBalanceOverTime(t *testing.T) {
	withRig(t, Config{Policy: TokenBucket, Limits: Limits{TokenRate: 100}}, func(t *testing.T, r *rig) {
		r.submitMany(5, Request{})
		began := time.Now()
		for _, at := range [][2]int64{{0, 10_000}, {20, 9900}, {100, 9800}, {110, 9750}, {200, 9950}, {300, 9990}} {
			r.pass(time.Until(began.Add(time.Duration(at[0]) * time.Millisecond)))
			assert.Equal(t, at[1], r.balance(""), "at %d ms", at[0])
			if at[0] == 110 {
				r.drain()
			}
		}
	})
}

func TestTokensPayForSubtasksAndNotForReservationsOrYields(t *testing.T) {
	withRig(t, Config{Policy: TokenBucket}, func(t *testing.T, r *rig) {
		j := r.run(Request{Parts: 6})
		full := r.balance("")
		assert.EqualValues(t, (16+32)*100, full)
		pause := func() error { time.Sleep(10 * time.Millisecond); return nil }
		r.pass(10 * time.Millisecond)
		assert.Equal(t, full-10, r.balance(""))
		require.NoError(t, j.ticket.FanOut(j.ctx, 3, func(context.Context, int) error { return pause() }))
		assert.Equal(t, full-50, r.balance(""))
		require.NoError(t, j.ticket.Yield(j.ctx, pause))
		assert.Equal(t, full-50, r.balance(""))
	})
}

func TestGroupWithMostTokensGoesFirstAndDebtBlocksNone(t *testing.T) {
	withRig(t, Config{Policy: TokenBucket, Limits: Limits{Permits: 5, TokenRate: 1, Workers: Workers{Count: 32}}}, func(t *testing.T, r *rig) {
		r.submitMany(3, Request{Group: "a"})
		r.run(Request{Group: "b"})
		next := r.run(Request{})
		r.submitGroups("a1 b1 c1") // all equal for now
		r.pass(90 * time.Millisecond)
		assert.Negative(t, r.balance("a"))
		for _, i := range []int{7, 6, 5} {
			next.finish()
			next = r.jobs[i]
			next.requireRunning()
		}
	})
}

func TestIdleGroupsKeepTheirDebtForTenPeriods(t *testing.T) {
	withRig(t, Config{Policy: TokenBucket}, func(t *testing.T, r *rig) {
		for i := range 10 {
			r.run(Request{Group: fmt.Sprint(i)})
		}
		r.pass(50 * time.Millisecond)
		r.drain()
		r.run(Request{Group: "0"})
		assert.EqualValues(t, 4800-50, r.balance("0"))
		r.pass(time.Second - 1)
		assert.Equal(t, 10, r.Stats().Groups)
		r.pass(1)
		assert.Equal(t, 1, r.Stats().Groups)
	})
}
