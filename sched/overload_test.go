package sched_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

const (
	dear, patience = 30 * time.Millisecond, 400 * time.Millisecond
	capacity       = 100 // requests a second, with 3 permits
)

func sleeping(d time.Duration) work {
	return func(ctx context.Context, _ *sched.Result) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// offer submits requests at a steady rate for three seconds, and returns the part of the capacity that was useful.
func (n *node) offer(perSecond int, request func(i int) sched.Request, handler work) float64 {
	var useful atomic.Int64
	var open sync.WaitGroup
	began := time.Now()
	for i := range 3 * perSecond {
		req := request(i)
		req.Timeout = patience
		open.Add(1)
		n.startIn(n.t.Context(), req.Group, req, handler).Then(func(table *databuffer.Buffer, err error) {
			defer open.Done()
			table.Release()
			if at := time.Since(began); err == nil && time.Second <= at && at < 3*time.Second {
				useful.Add(1)
			}
		})
		time.Sleep(time.Second / time.Duration(perSecond))
	}
	open.Wait()
	return float64(useful.Load()) / (2 * capacity)
}

func sameQuery(int) sched.Request { return sched.Request{Query: "report"} }

func TestOverloadedServerStaysUseful(t *testing.T) {
	slicedWork := func(ctx context.Context, _ *sched.Result) error {
		for range dear / time.Millisecond {
			time.Sleep(time.Millisecond)
			if err := sched.Checkpoint(ctx); err != nil {
				return err
			}
		}
		return nil
	}
	for name, request := range map[string]func(int) sched.Request{
		"one query":   sameQuery,
		"new values":  func(i int) sched.Request { return sched.Request{Query: fmt.Sprintf("select %d, 'x%c'", i, 'a'+i%26)} },
		"many groups": func(i int) sched.Request { return sched.Request{Query: "report", Group: fmt.Sprint(i % 7)} },
	} {
		for _, policy := range []gate.Policy{gate.FCFS, gate.RoundRobin, gate.Fair} {
			for _, times := range []int{2, 10} {
				t.Run(fmt.Sprint(name, "/", times), func(t *testing.T) {
					onPolicy(t, policy, gate.Limits{Permits: 3}, func(t *testing.T, n *node) {
						assert.Greater(t, n.offer(times*capacity, request, slicedWork), 0.9)
						assert.Positive(t, n.Gate().Stats().TooLate)
					})
				})
			}
		}
	}
}

func TestEarlyRefusalHasASwitch(t *testing.T) {
	onPolicy(t, gate.FCFS, gate.Limits{Permits: 3}, func(t *testing.T, n *node) {
		n.rebuild(sched.Config{NoEarlyRefusal: true})
		assert.Less(t, n.offer(2*capacity, sameQuery, sleeping(dear)), 0.25)
		assert.Zero(t, n.Gate().Stats().TooLate)
	})
}

func TestOnlyWhatCannotFinishIsRefused(t *testing.T) {
	onPolicy(t, gate.FCFS, gate.Limits{Permits: 1}, func(t *testing.T, n *node) {
		start := func(query string, timeout, cost time.Duration) *sched.Future {
			return n.startIn(t.Context(), "", sched.Request{Query: query, Timeout: timeout}, sleeping(cost))
		}
		for range 20 {
			n.requireAll(start("sleep 30ms", patience, dear))
		}
		n.requireAll(start("sleep 30ms", 5*time.Millisecond, time.Millisecond)) // there is room, so it may try
		for range 8 {
			n.requireAll(start("sleep 30ms", patience, dear))
		}

		fitting := []*sched.Future{start("sleep 30ms", patience, dear), start("sleep 30ms", patience, dear)}
		fitting = append(fitting, start("sleep 1ms", 65*time.Millisecond, time.Millisecond)) // a dear one would not fit
		for range 10 {
			fitting = append(fitting, start("sleep 30ms", patience, dear))
		}
		began := time.Now()
		_, err := outcome(t, start("sleep 30ms", 300*time.Millisecond, dear))
		var refused *gate.Error
		require.ErrorAs(t, err, &refused)
		require.ErrorIs(t, err, sched.ErrOverloaded)
		assert.Equal(t, gate.CauseDeadline, refused.Reason.Cause)
		assert.Zero(t, time.Since(began), "it is told at once")
		n.requireAll(fitting...)
	})
}

func TestTimeWithoutAPermitIsNoCost(t *testing.T) {
	onPolicy(t, gate.FCFS, gate.Limits{Permits: 3}, func(t *testing.T, n *node) {
		useful := n.offer(2*capacity, sameQuery, func(ctx context.Context, res *sched.Result) error {
			time.Sleep(dear / 3)
			return res.Yield(func() error { return sleeping(10*dear)(ctx, res) })
		})
		assert.InDelta(t, 2, useful, 0.01)
	})
}

func TestRefusalKeepsItsTypeAndSaysThatItNeverRan(t *testing.T) {
	onPolicy(t, gate.FCFS, gate.Limits{}, func(t *testing.T, n *node) {
		_, refusal := outcome(t, n.start(t.Context(), sched.Request{Pool: "unknown"}, writing(1)))
		require.IsType(t, new(gate.Error), refusal)
		assert.True(t, sched.NeverRan(refusal))

		_, err := outcome(t, n.start(t.Context(), sched.Request{}, func(context.Context, *sched.Result) error { return refusal }))
		require.ErrorIs(t, err, sched.ErrRejected)
		assert.False(t, sched.NeverRan(err), "a handler passed it on")
	})
}
