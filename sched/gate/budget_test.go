package gate

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func enforcing(budget Budget) Limits {
	return Limits{Permits: 2, Workloads: Workloads{Collect: true, Enforce: true, Budgets: map[string]Budget{DefaultWorkload: budget}}}
}

func (r *rig) workload(name string) (found WorkloadStats) {
	for _, w := range r.Stats().Workloads {
		if w.Name == name {
			found = w
		}
	}
	return found
}

func TestSpentBudgetStopsItsWorkloadAndNoOther(t *testing.T) {
	for cause, spend := range map[Cause]func(*job){
		CauseBusyTime: func(j *job) { j.rig.pass(100 * time.Millisecond) },
		CauseBytes:    func(j *job) { j.charge(1) },
	} {
		t.Run(string(cause), func(t *testing.T) {
			withRig(t, Config{Policy: Workload, Limits: enforcing(Budget{time.Second, mib})}, func(t *testing.T, r *rig) {
				spender, bystander := r.run(Request{}), r.run(Request{Workload: "other"})
				waiter, otherWaiter := r.submit(Request{}), r.submit(Request{Workload: "other"})
				spender.charge(mib - 1)
				spender.refund(mib - 1)
				r.pass(900 * time.Millisecond)
				require.NoError(t, spender.ctx.Err())

				spend(spender)
				requireRefusal(t, context.Cause(spender.ctx), ErrResourceLimit, cause)
				requireRefusal(t, spender.ticket.Charge(1), ErrResourceLimit, cause)
				waiter.requireRefused(ErrResourceLimit, cause)
				r.submit(Request{}).requireRefused(ErrResourceLimit, cause)
				assert.EqualValues(t, 1, r.Stats().OverBudget)

				require.NoError(t, bystander.ctx.Err())
				otherWaiter.requireWaiting(CausePermits)
			})
		})
	}
}

func TestEachWindowCarriesNeitherDebtNorSavings(t *testing.T) {
	withRig(t, Config{Policy: Workload, Limits: enforcing(Budget{Bytes: 100})}, func(t *testing.T, r *rig) {
		spend := func(bytes int64) {
			j := r.run(Request{})
			j.ticket.ReportBytes(bytes)
			j.finish()
		}
		spend(1000)
		r.pass(time.Minute - 1)
		r.submit(Request{}).requireRefused(ErrResourceLimit, CauseBytes)
		r.pass(1)
		spend(99)
		spend(0)
		r.pass(10 * time.Minute)
		spend(100)
		r.submit(Request{}).requireRefused(ErrResourceLimit, CauseBytes)
		assert.Equal(t, WorkloadStats{DefaultWorkload, Budget{Bytes: 100}, Budget{Bytes: 100}, Budget{Bytes: 1199}}, r.workload(DefaultWorkload))
	})
}

func TestChangingASpentBudget(t *testing.T) {
	unenforced := enforcing(Budget{Bytes: 100})
	unenforced.Workloads.Enforce = false
	for name, c := range map[string]struct {
		next Limits
		want error
	}{
		"left alone":    {enforcing(Budget{Bytes: 100}), ErrResourceLimit},
		"set anew":      {enforcing(Budget{Bytes: 50}), nil},
		"deleted":       {Limits{Workloads: Workloads{Collect: true, Enforce: true}}, nil},
		"not enforced":  {unenforced, nil},
		"not collected": {Limits{}, nil},
	} {
		withRig(t, Config{Policy: Workload, Limits: enforcing(Budget{Bytes: 100})}, func(t *testing.T, r *rig) {
			r.run(Request{}).charge(100)
			r.setLimits(c.next)
			require.ErrorIs(t, r.submit(Request{}).err, c.want, name)
		})
	}
}

func TestBusyTimeCountsSubtasksAndNotWaits(t *testing.T) {
	limits := enforcing(Budget{BusyTime: time.Hour})
	limits.Permits, limits.Workers.Count = 1, 4
	withRig(t, Config{Policy: Workload, Limits: limits}, func(t *testing.T, r *rig) {
		pause := func() error { time.Sleep(10 * time.Millisecond); return nil }
		holder, j := r.run(Request{Workload: "other"}), r.submit(Request{Parts: 3})
		r.pass(time.Second)
		holder.finish()
		require.NoError(t, j.ticket.Yield(j.ctx, pause))
		require.NoError(t, j.ticket.FanOut(j.ctx, 3, func(context.Context, int) error { return pause() }))
		j.charge(5)
		r.pass(3 * time.Millisecond)
		j.finish()
		r.pass(time.Second) // still sending
		assert.Equal(t, Budget{43 * time.Millisecond, 5}, r.workload(DefaultWorkload).Total)
		assert.Equal(t, Budget{BusyTime: time.Second}, r.workload("").Total)
	})
}

func TestReportedBusyTimeReplacesTheMeasured(t *testing.T) {
	withRig(t, Config{Policy: Workload, Limits: enforcing(Budget{BusyTime: time.Second})}, func(t *testing.T, r *rig) {
		j := r.run(Request{})
		r.pass(500 * time.Millisecond)
		j.ticket.ReportBusyTime(time.Millisecond)
		r.pass(5 * time.Second)
		assert.Equal(t, time.Millisecond, r.workload(DefaultWorkload).Window.BusyTime)
		j.ticket.ReportBusyTime(time.Second)
		synctest.Wait()
		requireRefusal(t, context.Cause(j.ctx), ErrResourceLimit, CauseBusyTime)
	})
}

func TestSecondaryBudgetIsAFractionOfAllCores(t *testing.T) {
	for fraction, budget := range map[float64]time.Duration{0: 0, 0.03125: 30 * time.Second} {
		limits := Limits{Workloads: Workloads{Collect: true, Enforce: true, SecondaryFraction: fraction}}
		withRig(t, Config{Policy: Workload, Limits: limits}, func(t *testing.T, r *rig) {
			assert.Equal(t, Budget{BusyTime: budget}, r.workload(SecondaryWorkload).Budget)
			secondary, primary := r.run(Request{Secondary: true, Workload: "named"}), r.run(Request{Workload: "named"})
			r.pass(30 * time.Second)
			assert.Equal(t, budget > 0, secondary.ctx.Err() != nil)
			require.NoError(t, primary.ctx.Err())
		})
	}
}
