package gate

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var hundredTokens = tokenTerms{rate: 100, period: 100 * time.Millisecond}

func (r *rig) balance(name string) int64 {
	r.mu.Lock()
	defer r.unlock()
	gr := r.defaultPool.groups[groupKey{Normal.band(), name}]
	r.settleTokens(gr)
	return gr.tokens.balance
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

func TestReadingTokensChangesNothing(t *testing.T) {
	const end = 7*time.Second + 12_345*time.Microsecond
	for _, busy := range []int64{0, 1, 7, 500} {
		once := newBucket(0, hundredTokens)
		once.busy, once.balance = busy, -123_456
		often := once
		for now := time.Duration(0); now < end; now += 333 * time.Microsecond {
			often.settle(now, hundredTokens)
		}
		often.settle(end, hundredTokens)
		once.settle(end, hundredTokens)
		assert.Equal(t, often, once, "%d busy", busy)
	}
}

func TestTokensCatchUpAfterCenturies(t *testing.T) {
	terms := tokenTerms{rate: 100, period: time.Millisecond}
	for busy, want := range map[int64]int64{0: 100, 10: 95, 1000: -400} {
		b := newBucket(0, terms)
		b.busy = busy
		b.settle(200*365*24*time.Hour, terms) // more periods than could be counted one by one
		assert.InDelta(t, want, b.balance, 1, "%d busy", busy)
	}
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
