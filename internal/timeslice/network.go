package timeslice

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

// PollNetwork lets the goroutines that wait for the network run.
//
// Go polls the network when a processor has nothing to run, and otherwise only
// every 10 ms. So on a busy server an urgent request would not even be read.
// Call this from any long loop: it does nothing if the network has just been
// polled, or if an idle processor is watching it.
func PollNetwork() {
	if !network.polled.within(now(), Length/2) {
		network.poll(0)
	}
}

// loneInterval is the time between parks while only one handler computes. The other
// processors then run its writer and the like, which often block and so poll the network
// anyway. Parking after each slice slowed such a pipeline by up to a tenth.
const loneInterval = 8 * Length

// network is shared by every gate, as Go's poller is.
var network poller

type poller struct {
	polled  moment
	sliced  moment // a handler ended a slice
	crowded moment // two handlers' slices overlapped, or a writer ran for long
	backoff backoff
}

// poll lets other goroutines run, and parks unless another handler has done so within fresh.
func (p *poller) poll(fresh time.Duration) {
	start := now()
	running, runnable, processors := countGoroutines()
	switch {
	case running+runnable < processors: // a park would only cost a wake-up of the idle processor's thread
		p.polled.set(start)
		p.backoff.reset()
	case processors > 1 && !p.crowded.within(start, loneInterval) && p.polled.within(start, loneInterval):
	case runnable > 0 && p.backoff.active(start):
	case p.polled.within(start, fresh):
		if runnable > 0 { // they may be in this processor's queue, which a park on another does not reach
			runtime.Gosched()
			p.backoff.observe(start, now(), int(processors))
		}
	default:
		p.polled.set(start) // set first, or other handlers would wait for this park and let their threads sleep
		park()
		runtime.Gosched() // those that the same poll woke go first
		end := now()
		p.polled.set(end)
		p.backoff.observe(start, end, int(processors))
	}
}

// A moment is when something last happened.
type moment struct{ at atomic.Int64 }

func (m *moment) set(at time.Duration) { m.at.Store(int64(at)) }
func (m *moment) get() time.Duration   { return time.Duration(m.at.Load()) }

// within reports whether at is no more than span after m.
func (m *moment) within(at, span time.Duration) bool { return within(at, m.get(), span) }

// schedSamples are the runtime's counts of running and runnable goroutines, and of
// processors.
type schedSamples [3]metrics.Sample

var samplePool = sync.Pool{New: func() any {
	return &schedSamples{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}, {Name: "/sched/gomaxprocs:threads"}}
}}

func countGoroutines() (running, runnable, processors uint64) {
	c := samplePool.Get().(*schedSamples)
	defer samplePool.Put(c)
	metrics.Read(c[:])
	return c[0].Value.Uint64(), c[1].Value.Uint64(), c[2].Value.Uint64()
}
