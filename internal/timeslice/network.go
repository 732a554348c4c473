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
	if !within(now(), time.Duration(network.polled.Load()), Length/2) {
		network.poll()
	}
}

// network is shared by every gate, as Go's poller is.
var network poller

type poller struct {
	polled  atomic.Int64 // when
	sliced  atomic.Int64 // when a handler last ended a slice
	backoff backoff
}

func (p *poller) poll() {
	start := now()
	running, runnable, processors := takeCensus()
	if running+runnable < processors {
		// A park would only cost a wake-up of the idle processor's thread.
		p.polled.Store(int64(start))
		p.backoff.reset()
		return
	}
	if runnable > 0 && p.backoff.active(start) {
		p.polled.Store(int64(start))
		return
	}
	park()
	runtime.Gosched() // those that the same poll woke go first
	end := now()
	p.polled.Store(int64(end))
	p.backoff.observe(start, end, int(processors))
}

// A census counts the goroutines that have a processor or want one.
type census [3]metrics.Sample

var censuses = sync.Pool{New: func() any {
	return &census{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}, {Name: "/sched/gomaxprocs:threads"}}
}}

func takeCensus() (running, runnable, processors uint64) {
	c := censuses.Get().(*census)
	defer censuses.Put(c)
	metrics.Read(c[:])
	return c[0].Value.Uint64(), c[1].Value.Uint64(), c[2].Value.Uint64()
}
