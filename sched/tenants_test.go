package sched_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// streams are endless ones, whose steps are counted by group.
type streams struct {
	*node
	ctx     context.Context
	cancel  context.CancelFunc
	futures []*sched.Future

	mu    sync.Mutex
	steps map[string]int
}

func (n *node) streams() *streams {
	s := &streams{node: n, steps: map[string]int{}}
	s.ctx, s.cancel = context.WithCancel(n.t.Context())
	return s
}

// open starts streams that make a block in about 5 ms.
func (s *streams) open(count int, group string, req sched.Request) {
	const step = 250 * time.Microsecond
	if req.Sink == nil {
		req.Sink = discard
	}
	for range count {
		s.futures = append(s.futures, s.startIn(s.ctx, group, req, func(_ context.Context, res *sched.Result) (err error) {
			for err == nil {
				time.Sleep(step)
				s.mu.Lock()
				s.steps[group]++
				s.mu.Unlock()
				err = writeRows(res, smallBlockRows/20)
			}
			return err
		}))
	}
}

// shares returns each group's part of the steps that are taken in the given time.
func (s *streams) shares(over time.Duration) map[string]float64 {
	s.mu.Lock()
	clear(s.steps)
	s.mu.Unlock()
	time.Sleep(over)
	s.mu.Lock()
	defer s.mu.Unlock()
	total, shares := 0, map[string]float64{}
	for _, steps := range s.steps {
		total += steps
	}
	for group, steps := range s.steps {
		shares[group] = float64(steps) / float64(total)
	}
	return shares
}

func (s *streams) close() {
	s.cancel()
	for _, f := range s.futures {
		_, err := outcome(s.t, f)
		assert.ErrorIs(s.t, err, context.Canceled)
	}
}

func (n *node) latencyIn(group string) time.Duration {
	began := time.Now()
	n.requireAll(n.startIn(n.t.Context(), group, sched.Request{}, writing(10)))
	return time.Since(began)
}

func weights(a, b, c int) map[string]gate.GroupLimits {
	return map[string]gate.GroupLimits{"a": {Weight: a}, "b": {Weight: b}, "c": {Weight: c}}
}

func TestFairSharesByWeightHoweverManyRequests(t *testing.T) {
	for _, limits := range []gate.Limits{{Permits: 1}, {Permits: 2}, {Permits: 1, TimeSlices: new(false)}} {
		limits.Groups = weights(7, 2, 1)
		onPolicy(t, gate.Fair, limits, func(t *testing.T, n *node) {
			s := n.streams()
			defer s.close()
			s.open(12, "c", sched.Request{})
			s.open(3, "b", sched.Request{})
			s.open(2, "a", sched.Request{})
			assert.InDeltaMapValues(t, map[string]float64{"a": 0.7, "b": 0.2, "c": 0.1}, s.shares(time.Second), 0.02)
			for _, group := range []string{"a", "b", "c", "other"} {
				assert.True(t, n.latencyIn(group) < 50*time.Millisecond || limits.TimeSlices != nil, group)
			}

			limits.Groups = weights(1, 0, 2)
			require.NoError(t, n.Gate().SetLimits(limits))
			assert.InDeltaMapValues(t, map[string]float64{"a": 0.25, "b": 0.25, "c": 0.5}, s.shares(500*time.Millisecond), 0.02)
		})
	}
}

func TestFairGivesNoCreditForIdlenessAndNoDebtForSpareTime(t *testing.T) {
	onPolicy(t, gate.Fair, gate.Limits{Permits: 1}, func(t *testing.T, n *node) {
		s := n.streams()
		defer s.close()
		n.latencyIn("late")
		s.open(1, "early", sched.Request{})
		time.Sleep(500 * time.Millisecond)
		s.open(1, "late", sched.Request{})
		assert.InDelta(t, 0.5, s.shares(100 * time.Millisecond)["late"], 0.05)
	})
}

func TestFairCountsAGroupOnceOverAllItsPools(t *testing.T) {
	onPolicy(t, gate.Fair, gate.Limits{Permits: 1, Pools: map[string]gate.Pool{"second": {}}}, func(t *testing.T, n *node) {
		s := n.streams()
		defer s.close()
		s.open(1, "a", sched.Request{})
		s.open(1, "a", sched.Request{Pool: "second"})
		s.open(1, "b", sched.Request{})
		assert.InDelta(t, 0.5, s.shares(300 * time.Millisecond)["b"], 0.02)
	})
}

func TestBriefWaitForAReaderCostsAGroupNothing(t *testing.T) {
	onPolicy(t, gate.Fair, gate.Limits{Permits: 1, Groups: weights(2, 1, 1)}, func(t *testing.T, n *node) {
		s := n.streams()
		defer s.close()
		blocks := 0
		s.open(1, "a", sched.Request{Sink: func(ctx context.Context, block *databuffer.Buffer) error {
			blocks++
			if blocks%10 == 0 {
				time.Sleep(25 * time.Millisecond)
			}
			return discard(ctx, block)
		}})
		s.open(1, "b", sched.Request{})
		assert.InDelta(t, 2.0/3, s.shares(time.Second)["a"], 0.02)
	})
}

func TestStreamsDoNotStarveOtherGroups(t *testing.T) {
	for _, policy := range []gate.Policy{gate.RoundRobin, gate.TokenBucket, gate.Fair} {
		onPolicy(t, policy, gate.Limits{Permits: 1, Workers: gate.Workers{Unlimited: true}}, func(t *testing.T, n *node) {
			s := n.streams()
			defer s.close()
			s.open(3, "a", sched.Request{})
			time.Sleep(101 * time.Millisecond) // within a block, so that it races no resume
			assert.Less(t, n.latencyIn("b"), 10*time.Millisecond)
			s.open(1, "b", sched.Request{})
			time.Sleep(200 * time.Millisecond)
			assert.InDelta(t, 0.5, s.shares(500 * time.Millisecond)["b"], 0.05)
		})
	}
}

func TestShortRequestsAndStreamsOfOneGroupBothGetOn(t *testing.T) {
	onPolicy(t, gate.Fair, gate.Limits{Permits: 1}, func(t *testing.T, n *node) {
		s := n.streams()
		defer s.close()
		s.open(4, "a", sched.Request{})
		time.Sleep(200 * time.Millisecond)
		var flood []*sched.Future
		for range 100 {
			flood = append(flood, n.startIn(t.Context(), "a", sched.Request{}, computing(time.Millisecond)))
		}
		began := time.Now()
		n.requireAll(flood...)
		assert.InDelta(t, 200, time.Since(began).Milliseconds(), 15, "the streams have had the other half")
	})
}

func TestLowGetsNextToNothingUnlessItHasAMinimumShare(t *testing.T) {
	for _, policy := range []gate.Policy{gate.FCFS, gate.Fair} {
		limits := gate.Limits{Permits: 2}
		onPolicy(t, policy, limits, func(t *testing.T, n *node) {
			s := n.streams()
			defer s.close()
			s.open(2, "low", sched.Request{Priority: sched.Low})
			time.Sleep(time.Millisecond)
			s.open(2, "normal", sched.Request{})
			s.open(3, "high", sched.Request{Priority: sched.High})
			time.Sleep(10 * time.Millisecond)
			strict := s.shares(2500 * time.Millisecond)
			assert.Positive(t, strict["low"], "it is rescued")
			assert.Less(t, strict["low"], 0.01)

			limits.MinShare = map[gate.Priority]float64{gate.Low: 0.2, gate.Normal: 0.3}
			require.NoError(t, n.Gate().SetLimits(limits))
			assert.InDeltaMapValues(t, map[string]float64{"high": 0.5, "normal": 0.3, "low": 0.2}, s.shares(500*time.Millisecond), 0.02)
		})
	}
}

func TestMinimumShareIsNotSavedUp(t *testing.T) {
	limits := sliced(1)
	limits.MinShare = map[gate.Priority]float64{gate.Low: 0.2}
	onPolicy(t, gate.FCFS, limits, func(t *testing.T, n *node) {
		s := n.streams()
		defer s.close()
		s.open(1, "high", sched.Request{Priority: sched.High})
		time.Sleep(500 * time.Millisecond)
		s.open(1, "low", sched.Request{Priority: sched.Low})
		assert.InDelta(t, 0.2, s.shares(100 * time.Millisecond)["low"], 0.04)
	})
}

func TestSmallRequestDoesNotWaitForItsGroupsDebt(t *testing.T) {
	onPolicy(t, gate.Fair, gate.Limits{Permits: 1, Groups: weights(100, 1, 1)}, func(t *testing.T, n *node) {
		s := n.streams()
		defer s.close()
		s.open(2, "c", sched.Request{})
		time.Sleep(50 * time.Millisecond)
		s.open(2, "a", sched.Request{})
		for range 10 {
			time.Sleep(31 * time.Millisecond)
			assert.Less(t, n.latencyIn("c"), 5*time.Millisecond)
		}
	})
}

func TestGroupThatWaitsForItsOwnMemoryHoldsUpNoOther(t *testing.T) {
	for _, policy := range []gate.Policy{gate.RoundRobin, gate.Fair} {
		onPolicy(t, policy, gate.Limits{Permits: 2, Memory: 1 << 20}, func(t *testing.T, n *node) {
			s := n.streams()
			defer s.close()
			s.open(6, "loud", sched.Request{})
			time.Sleep(100 * time.Millisecond)
			require.Positive(t, n.Gate().Stats().Priorities[1].Waiting)
			assert.Less(t, n.latencyIn("quiet"), 10*time.Millisecond)
		})
	}
}
