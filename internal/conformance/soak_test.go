package conformance

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

var (
	soakTime = flag.Duration("soak", 0, "how long TestSoak runs; zero skips it")
	soakSeed = flag.Uint64("soak.seed", 0, "the seed of TestSoak's choices, though not of its timing; zero picks one")
)

const (
	callersPerLane   = 3
	soakWriteTimeout = 4 * time.Second
	soakBlockBytes   = 256 << 10
	// overtime is how much longer a soak may run to see every kind of event, so that a slow machine does not fail it.
	overtime = 3 * time.Minute
)

// A soak is random requests and faults on every transport at once, under one gate.
type soak struct {
	t       *testing.T
	gate    *gate.Gate
	climate *climate
	ledger  *ledger
}

// A lane is one transport's share of a soak.
type lane struct {
	*soak
	name   string
	server *server
	shared client // for every request that does not harm its connection
}

func TestSoak(t *testing.T) {
	if *soakTime == 0 {
		t.Skip("make soak runs it")
	}
	seed := *soakSeed
	for seed == 0 {
		seed = uint64(rand.Uint32())
	}
	policy := gate.Policies()[seed%uint64(len(gate.Policies()))]
	t.Logf("seed %d, policy %s", seed, policy)

	checkLeaks(t)
	s, lanes := startSoak(t, policy)
	ctx, stop := context.WithCancel(t.Context())
	var actors sync.WaitGroup
	var streams uint64
	repeat := func(act func(*rand.Rand)) {
		streams++
		random := rand.New(rand.NewPCG(seed, streams))
		actors.Go(func() {
			for ctx.Err() == nil {
				act(random)
			}
		})
	}
	repeat(func(random *rand.Rand) { assert.NoError(t, s.climate.change(random)) })
	for _, l := range lanes {
		repeat(newStaller(l).stallOnce)
		for range callersPerLane {
			repeat(l.callOnce)
		}
	}

	began := time.Now()
	for !t.Failed() && time.Since(began) < *soakTime+overtime && (time.Since(began) < *soakTime || len(s.ledger.unseen()) > 0) {
		time.Sleep(100 * time.Millisecond)
	}
	stop()
	// Scarce limits that never changed again could keep a caller waiting.
	assert.NoError(t, s.climate.settle())
	actors.Wait()

	t.Logf("after %v and %d changes of limits:\n%s", time.Since(began).Round(time.Second), s.climate.now(), s.ledger.summary())
	if !t.Failed() {
		assert.Empty(t, s.ledger.unseen(), "these never happened")
	}
	// The servers and clients are still open, so closing them cannot hide what they hold.
	s.checkGateIsEmpty()
	s.ledger.audit(t)
}

func startSoak(t *testing.T, policy gate.Policy) (*soak, []*lane) {
	g, err := gate.New(gate.Config{Policy: policy, Limits: ampleLimits()})
	require.NoError(t, err)
	s := &soak{t: t, gate: g, climate: newClimate(g), ledger: newLedger()}
	logger := slog.New(slog.NewTextHandler(panicLog{t}, nil))
	r, err := sched.New(newJobHandler(t), sched.Config{Gate: g, BlockBytes: soakBlockBytes, Parts: 3, Logger: logger, Observe: s.ledger.reported})
	require.NoError(t, err)
	counted := schedulerFunc(func(ctx context.Context, req *sched.Request) *sched.Future {
		s.ledger.update(req.ID, func(e *ledgerEntry) { e.submissions++ })
		return r.SubmitResponse(ctx, req)
	})

	var lanes []*lane
	for _, tr := range transports {
		srv := tr.start(t, settings{scheduler: counted, logger: logger, accept: acceptShrunk, limits: transport.Limits{WriteTimeout: soakWriteTimeout}})
		lanes = append(lanes, &lane{s, tr.name, srv, srv.connect()})
	}
	return s, lanes
}

// A panicLog fails the test on any panic that was recovered but not injected.
type panicLog struct{ t *testing.T }

func (l panicLog) Write(record []byte) (int, error) {
	if text := string(record); strings.Contains(text, "panic") && !strings.Contains(text, injectedPanic) {
		l.t.Error(text)
	}
	return len(record), nil
}

func (s *soak) checkGateIsEmpty() {
	t := s.t
	awaitIdle(t, s.gate)
	stats := s.gate.Stats()
	assert.Equal(t, gate.PermitStats{Limit: stats.Permits.Limit, CallbackReserve: stats.Permits.CallbackReserve}, stats.Permits)
	assert.Equal(t, gate.MemoryStats{LimitBytes: stats.Memory.LimitBytes}, stats.Memory)
	for _, p := range stats.Priorities {
		assert.Zero(t, p.Waiting, "priority %v", p.Priority)
		assert.Positive(t, p.Granted, "priority %v", p.Priority)
	}
	for _, p := range stats.Pools {
		assert.Zero(t, p.Local, "pool %s", p.Name)
		assert.Equal(t, p.Admitted, p.Completed, "pool %s", p.Name)
		assert.Equal(t, p.Queued, p.Dequeued+p.TimedOut+p.Cancelled+p.Removed, "pool %s", p.Name)
	}
	assert.GreaterOrEqual(t, stats.Shed, uint64(s.ledger.total(stallShed)))
	t.Logf("the gate shed %d, displaced %d, and refused %d charges", stats.Shed, stats.Displaced, stats.Outgrown)
}

// callOnce makes a random request or, to disconnect, a few on a client of their own.
func (l *lane) callOnce(random *rand.Rand) {
	time.Sleep(upTo(random, 20*time.Millisecond))
	if random.IntN(25) > 0 {
		l.perform(l.shared, randomJob(random))
		return
	}
	c, hangUp := l.server.dial(l.server.address, 0)
	var hungUp atomic.Bool
	var calls sync.WaitGroup
	for range 1 + random.IntN(3) {
		j := randomJob(random)
		j.hungUp = &hungUp
		calls.Go(func() { l.perform(c, j) })
	}
	time.Sleep(upTo(random, 30*time.Millisecond))
	hungUp.Store(true)
	hangUp()
	calls.Wait()
}

// perform makes j's request, and counts its outcome or fails the test.
func (l *lane) perform(c client, j *job) {
	if j.id == 0 {
		j.id = l.ledger.open()
	}
	j.compressed = j.compressed && l.name == "grpc"
	defer time.AfterFunc(2*patience, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprintf("%s: no outcome for %+v; the gate has %+v", l.name, j, l.gate.Requests()))
	}).Stop()

	began, season := time.Now(), l.climate.now()
	got, err := j.fetch(l.t.Context(), c)
	l.ledger.received(j.id, got, err)
	if err == nil {
		for _, e := range j.successes() {
			l.ledger.count(l.name, e)
		}
		if j.compressed {
			l.ledger.count(l.name, answeredGzip)
		}
		return
	}
	e, ok := j.explain(err, time.Since(began), l.climate.since(season))
	if !ok && isCutOff(err) && l.ledger.awaitLag(began.Add(-soakWriteTimeout)) {
		e, ok = machineLagged, true
	}
	if !ok {
		l.t.Errorf("%s: after %v and %d rows, nothing explains: %v\n%+v", l.name, time.Since(began), got.rows, err, j)
		return
	}
	l.ledger.count(l.name, e)
}

// isLag reports whether a reader that was not meant to stall was slow enough to count as stalled.
func isLag(report sched.Report) bool {
	return report.Sending >= delivery.StallAfter && !strings.HasPrefix(report.Request.Pool, stallPoolPrefix)
}

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return 1 + time.Duration(random.Int64N(int64(limit)))
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
