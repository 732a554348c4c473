package modeltest

import (
	"context"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched/gate"
)

const (
	defaultSeeds = 60
	// Each event takes a microsecond and every delay is whole milliseconds, so
	// with under 1,000 events the timers of different ones never coincide.
	eventsPerSeed = 400
)

var (
	seeds     = flag.Uint64("seeds", defaultSeeds, "how many sequences to play under each policy")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first sequence")
)

func TestGateAgreesWithModel(t *testing.T) {
	for stream, policy := range gate.Policies() {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			reached := map[string]int{}
			for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
				synctest.Test(t, func(t *testing.T) { simulate(t, policy, seed, uint64(stream), reached) })
			}
			t.Log(reached)
			if *seeds >= defaultSeeds {
				for _, situation := range situations(policy) {
					assert.Positive(t, reached[situation], "no sequence reached: %s", situation)
				}
			}
		})
	}
}

func situations(policy gate.Policy) []string {
	all := []string{
		"stopped by a fence", "grant to a fence holder", "fence taken over", "kept out by stalled bytes",
		"shed", "displaced", "spare permit", "outgrown", "expired while waiting", "expired by new limits",
		"rejected by new limits", kindOf(gate.ErrWouldDeadlock), kindOf(gate.ErrStaleEpoch), kindOf(gate.ErrClosed),
	}
	switch policy {
	case gate.BoundedFCFS, gate.TokenBucket, gate.BinaryWorkload:
		return append(all, "group bound")
	case gate.Workload:
		return append(all, "waiter over budget")
	}
	return all
}

// A simulation plays each event to both the gate and the model.
type simulation struct {
	t       *testing.T
	dice    dice
	gate    *gate.Gate
	model   *model
	callers []*caller // those that the gate remembers, or has just forgotten
	stale   []*caller // those that hold a ticket whose entry may have been reused
	arrived int
	log     []string
}

// A caller is the user's side of one request.
type caller struct {
	model  *request
	seen   observed
	ticket gate.Ticket

	cancel, release            func()
	resume, abandon, endFanOut func() // nil unless such a call is under way
}

func simulate(t *testing.T, policy gate.Policy, seed, stream uint64, reached map[string]int) {
	s := &simulation{t: t, dice: newDice(seed, stream), model: &model{
		policy: policy, epoch: 1, reached: reached, pools: map[string]gate.Pool{},
		fences: map[string]*request{}, buckets: map[lane]*bucket{}, accounts: map[string]*account{},
	}}
	limits := s.dice.limits(policy)
	var err error
	s.gate, err = gate.New(gate.Config{Policy: policy, Limits: limits, TokenPeriod: tokenPeriod, SlowCallback: slowCallback})
	require.NoError(t, err)
	s.model.setLimits(limits)
	defer func() {
		if s.drain(); t.Failed() {
			t.Logf("seed %d:\n%s", seed, strings.Join(s.log, "\n"))
		}
	}()

	s.note("start with %s", describe(limits))
	events := s.events()
	for i := range eventsPerSeed {
		pause := time.Microsecond
		if s.dice.oneIn(8) {
			pause += time.Millisecond * time.Duration(1+s.dice.IntN(pick(s.dice, 5, 50, 50, 300, 300, 1500)))
		} else if s.dice.oneIn(400) {
			pause += pick(s.dice, 29*time.Second, 39*time.Second, 59*time.Second)
		}
		if !s.model.sleep(pause) {
			reached["sequence cut short by tied timers"]++
			return
		}
		if time.Sleep(pause); pause > time.Microsecond {
			s.note("sleep %v", pause)
			s.compare()
		}
		if i > eventsPerSeed*9/10 && s.dice.oneIn(30) {
			s.close()
		} else {
			pick(s.dice, events...)()
		}
		s.model.dispatch()
		s.compare()
	}
}

func (s *simulation) note(format string, args ...any) {
	s.log = append(s.log, fmt.Sprintf(format, args...))
}

func (s *simulation) compare() {
	synctest.Wait()
	if want, got := s.viewOfModel(), s.viewOfGate(); !reflect.DeepEqual(want, got) {
		require.Equal(s.t, want, got)
	}
	s.callers = slices.DeleteFunc(s.callers, func(c *caller) bool {
		if !c.model.seen.Yielding {
			c.abandon = nil
		}
		forgotten := !s.model.remembered(c.model) && !c.model.seen.Yielding && c.endFanOut == nil
		if forgotten && c.model.seen.Granted {
			s.stale = append(s.stale, c)
		}
		return forgotten
	})
}

// drain ends everything, and checks that the gate is left empty.
func (s *simulation) drain() {
	s.gate.Close()
	synctest.Wait()
	for _, c := range s.callers {
		for _, end := range []func(){c.abandon, c.resume, c.endFanOut, c.release} {
			if end != nil {
				end()
			}
		}
		c.ticket.Refund(c.model.charged)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	assert.NoError(s.t, s.gate.Wait(ctx))
	assertEmpty(s.t, s.gate)
}

func assertEmpty(t *testing.T, g *gate.Gate) {
	t.Helper()
	stats := g.Stats()
	assert.Empty(t, g.Requests())
	assert.Equal(t, gate.PermitStats{Limit: stats.Permits.Limit, CallbackReserve: stats.Permits.CallbackReserve}, stats.Permits)
	assert.Equal(t, gate.MemoryStats{LimitBytes: stats.Memory.LimitBytes}, stats.Memory)
	for _, p := range stats.Pools {
		assert.Zero(t, p.Local, p.Name)
		assert.True(t, balanced(p), "%+v", p)
	}
	for _, p := range stats.Priorities {
		assert.Zero(t, p.Waiting)
	}
	if stats.Policy != gate.TokenBucket {
		assert.Zero(t, stats.Groups)
	}
}

func (s *simulation) nextLabel() string {
	s.arrived++
	return "r" + strconv.Itoa(s.arrived)
}
