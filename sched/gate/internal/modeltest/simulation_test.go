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
	defaultSeeds = 36
	// Each event takes a microsecond and every delay is whole milliseconds, so
	// with under 1,000 events the timers of different ones never coincide.
	eventsPerSeed = 400
)

var (
	seeds     = flag.Uint64("seeds", defaultSeeds, "how many sequences to play under each policy")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first sequence")
)

func TestGateAgreesWithModel(t *testing.T) {
	var reachedByPolicy []map[string]int
	for stream, policy := range gate.Policies() {
		reached := map[string]int{}
		t.Run(string(policy), func(t *testing.T) {
			reachedByPolicy = append(reachedByPolicy, reached)
			t.Parallel()
			for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
				synctest.Test(t, func(t *testing.T) { simulate(t, policy, seed, uint64(stream), reached) })
			}
			t.Log(reached)
			assertReached(t, situations(policy), reached)
		})
	}
	t.Cleanup(func() {
		if !t.Failed() && len(reachedByPolicy) == len(gate.Policies()) {
			assertReached(t, rareSituations, reachedByPolicy...)
		}
	})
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
	sliced context.Context // what its checks are made with, since that times its slices

	cancel, release            func()
	resume, abandon, endFanOut func() // nil unless such a call is under way
}

func simulate(t *testing.T, policy gate.Policy, seed, stream uint64, reached map[string]int) {
	s := &simulation{t: t, dice: newDice(seed, stream), model: newModel(policy, reached)}
	limits := s.dice.limits(policy)
	var err error
	s.gate, err = gate.New(gate.Config{Policy: policy, Limits: limits, TokenPeriod: tokenPeriod, SlowCallback: slowCallback})
	require.NoError(t, err)
	s.model.setLimits(limits)
	defer func() {
		s.drain()
		if t.Failed() {
			t.Logf("seed %d:\n%s", seed, strings.Join(s.log, "\n"))
		}
	}()

	s.note("start with %s", describe(limits))
	events := s.events()
	sleepOdds, spans := 8, []int{5, 50, 50, 300, 300, 1500}
	if s.dice.theme == computing {
		sleepOdds, spans = 2, slices.Concat(slices.Repeat([]int{2, 4, 8}, 12), spans) // slices play out in milliseconds
	}
	for i := range eventsPerSeed {
		pause := time.Microsecond
		if s.dice.oneIn(sleepOdds) {
			pause += time.Millisecond * time.Duration(1+s.dice.IntN(pick(s.dice, spans...)))
		} else if s.dice.oneIn(400) {
			pause += pick(s.dice, 29*time.Second, 39*time.Second, 59*time.Second)
		}
		s.model.sleep(pause)
		if s.model.undetermined != "" {
			break
		}
		time.Sleep(pause)
		if pause == time.Microsecond {
			s.poke()
		} else {
			s.note("sleep %v", pause)
			s.compare()
		}
		if s.model.undetermined != "" {
			break
		}
		if i > eventsPerSeed*9/10 && s.dice.oneIn(30) {
			s.close()
		} else {
			pick(s.dice, events...)()
		}
		s.model.settle()
		s.compare()
		reached["events"]++
	}
	if why := s.model.undetermined; why != "" {
		reached["sequence cut short by "+why]++
	}
}

// poke makes a call that asks for nothing. The gate still acts on the time that has passed.
func (s *simulation) poke() {
	s.gate.Epoch()
	s.model.settle()
}

func (s *simulation) note(format string, args ...any) {
	s.log = append(s.log, fmt.Sprintf(format, args...))
}

func (s *simulation) compare() {
	synctest.Wait()
	// Callers are read first, because any call to the gate could make up for a lost wake-up.
	told, changes := s.toldByGate(), s.model.changes
	for last := -1; last != s.model.changes; {
		last = s.model.changes
		s.poke()
		synctest.Wait()
	}
	if s.model.undetermined != "" {
		return
	}
	if s.model.changes != changes {
		told = s.toldByGate()
	}
	if want := s.toldByModel(); !slices.Equal(want, told) {
		for i, c := range s.callers {
			require.Equal(s.t, want[i], told[i], c.model.Label)
		}
	}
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
	}
	synctest.Wait()
	for _, c := range slices.Backward(s.callers) { // callbacks first, since their bytes are their parents' too
		c.ticket.Refund(unlimited)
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
