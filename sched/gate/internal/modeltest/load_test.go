package modeltest

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tablewire/tablewire/sched/gate"
)

const producers, requestsEach = 8, 120

// A gauge counts from the outside what the gate is meant to limit.
type gauge struct {
	mu        sync.Mutex
	now, most int64
}

func (g *gauge) add(n int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now += n
	g.most = max(g.most, g.now)
}

func (g *gauge) peak() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.most
}

// A load is many producers whose handlers use everything that a ticket offers.
type load struct {
	t    *testing.T
	gate *gate.Gate

	all, inbound, inPoolA  gauge
	made, ran, slowResumes atomic.Int64
	readers                sync.WaitGroup
	stale                  atomic.Pointer[gate.Ticket]
}

func newLoad(t *testing.T, g *gate.Gate) *load { return &load{t: t, gate: g} }

// run calls meddle again and again while the producers work, and then checks that nothing is lost.
func (l *load) run(meddle func(dice)) {
	seed := rand.Uint64()
	l.t.Log("seed", seed)
	var outcomes [producers][requestsEach]atomic.Int32
	var group sync.WaitGroup
	for p := range producers {
		group.Go(func() {
			d, window := newDice(seed, uint64(p)), make(chan struct{}, 3)
			for i := range requestsEach {
				window <- struct{}{}
				l.request(newDice(d.Uint64(), 0), func(err error) {
					assert.NotEqual(l.t, kindOf(errOther), kindOf(err), "%v", err)
					if outcomes[p][i].Add(1) == 1 {
						<-window
					}
				})
				if d.oneIn(10) && p == 0 || i%16 == p {
					meddle(d)
				}
			}
			for range cap(window) {
				window <- struct{}{}
			}
		})
	}
	group.Wait()
	closeAndWait(l.t, l.gate)
	l.readers.Wait()
	for p := range outcomes {
		for i := range outcomes[p] {
			assert.EqualValues(l.t, 1, outcomes[p][i].Load())
		}
	}
	assert.Positive(l.t, l.ran.Load())
	assertEmpty(l.t, l.gate)
}

func (l *load) request(d dice, settled func(error)) {
	l.made.Add(1)
	req := d.request()
	req.Deadline.At = time.Now().Add(pick(d, time.Millisecond, time.Second))
	ctx, cancel := context.WithCancel(context.Background())
	if delay := d.IntN(8); d.oneIn(5) {
		l.readers.Go(func() { dawdle(delay); cancel() })
	}
	run := func(ctx context.Context, ticket gate.Ticket) error { return l.handle(ctx, d, req, ticket) }
	done := func(_ context.Context, err error) { cancel(); settled(err) }
	if !d.oneIn(3) {
		l.gate.Submit(ctx, req, run, done)
		return
	}
	ticket, err := l.gate.Acquire(ctx, req)
	if err == nil {
		err = run(ticket.Context(ctx), ticket)
		ticket.Release()
	}
	done(ctx, err)
}

func (l *load) handle(ctx context.Context, d dice, req gate.Request, ticket gate.Ticket) error {
	l.ran.Add(1)
	if req.Pool == "a" && !req.Callback && !req.Secondary {
		l.inPoolA.add(1)
		defer l.inPoolA.add(-1)
	}
	var charged int64
	var shed atomic.Int32
	defer func() {
		// The response outlives its handler, and its reader may stall.
		l.readers.Go(func() {
			if d.oneIn(2) {
				ticket.Stall(func(error) { assert.EqualValues(l.t, 1, shed.Add(1)) })
			}
			dawdle(d.IntN(8))
			ticket.Refund(charged)
		})
	}()

	for range 1 + d.IntN(3) {
		l.holdingPermit(!req.Callback, func() {
			if ticket.Charge(page) == nil {
				charged += page
			}
			switch d.IntN(4) {
			case 0:
				l.fanOut(ctx, ticket)
			case 1:
				if !req.Callback {
					l.callBack(ctx)
				}
			case 2:
				if stale := l.stale.Load(); stale != nil {
					useStale(l.t, *stale)
				}
			}
		})
		began := time.Now()
		err := pick(d, ticket.Yield, ticket.YieldTurn)(ctx, pick(d, nil, func() error { runtime.Gosched(); return nil }))
		if time.Since(began) >= time.Second {
			l.slowResumes.Add(1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *load) holdingPermit(inbound bool, work func()) {
	l.all.add(1)
	defer l.all.add(-1)
	if inbound {
		l.inbound.add(1)
		defer l.inbound.add(-1)
	}
	runtime.Gosched()
	work()
}

func (l *load) fanOut(ctx context.Context, ticket gate.Ticket) {
	var running gauge
	_ = ticket.FanOut(ctx, 4, func(context.Context, int) error {
		running.add(1)
		defer running.add(-1)
		runtime.Gosched()
		return nil
	})
	assert.LessOrEqual(l.t, running.peak(), int64(ticket.Width()))
}

func (l *load) callBack(ctx context.Context) {
	child, err := l.gate.Acquire(ctx, gate.Request{})
	if err != nil {
		return
	}
	l.holdingPermit(false, func() { err = child.Charge(page) })
	child.Release()
	if err == nil {
		child.Refund(page)
	}
	l.stale.Store(&child)
}

// check asserts what must hold at every moment.
func (l *load) check() gate.Stats {
	stats := l.gate.Stats()
	var inUse int64
	for _, p := range stats.Pools {
		u := p.Local
		assert.True(l.t, balanced(p), "%+v", p)
		assert.GreaterOrEqual(l.t, min(int64(u.Running), int64(u.Queued), u.EstimatedBytes, u.ActualBytes), int64(0))
		assert.GreaterOrEqual(l.t, u.InUseBytes, max(u.EstimatedBytes, u.ActualBytes))
		inUse += u.InUseBytes
	}
	assert.Equal(l.t, stats.Memory.InUseBytes, inUse)
	assert.GreaterOrEqual(l.t, min(stats.Permits.Inbound, stats.Permits.Callback, stats.Permits.Resuming), 0)
	assert.True(l.t, 0 <= stats.Memory.StalledBytes && stats.Memory.StalledBytes <= inUse, "%+v", stats.Memory)
	return stats
}

func dawdle(turns int) {
	for range turns {
		runtime.Gosched()
	}
}
