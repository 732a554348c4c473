package conformance

import (
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// Each lane's stalled reader has a pool to itself, with no room for a rival
// beside it: a stream holds the only slot, and a whole response the memory.
const stallPoolPrefix = "stall-"

var stallPool = gate.Pool{MaxRunning: new(1), MaxMemory: new(int64(5 << 20))}

const stalledWholeRows, rivalBytes = 3 * keysPerMiB, 4 << 20

// A stallPlan says where a reader stops, and what is to become of it.
type stallPlan struct {
	fate   event
	inLoop bool // and not at the socket

	once             sync.Once
	stopped, resumed chan struct{}
}

func (p *stallPlan) pause() {
	p.once.Do(func() { close(p.stopped) })
	<-p.resumed
}

// A staller is a lane's reader that keeps stopping, each time on a new connection.
type staller struct {
	*lane
	relay   string
	current atomic.Pointer[stallPlan]
}

func newStaller(l *lane) *staller {
	s := &staller{lane: l}
	s.relay = relay(l.t, l.server, func(client io.Writer, server io.Reader) {
		plan := s.current.Load()
		if _, err := io.CopyN(client, server, 64<<10); err == nil {
			plan.pause()
			_, _ = io.Copy(client, server)
		}
	})
	return s
}

func (s *staller) nextJob(random *rand.Rand) *job {
	rarest := slices.MinFunc([]event{stallShed, stallResumed, stallTimedOut}, func(a, b event) int {
		return s.ledger.counted(s.name, a) - s.ledger.counted(s.name, b)
	})
	plan := &stallPlan{fate: rarest, stopped: make(chan struct{}), resumed: make(chan struct{})}
	j := &job{
		id: s.ledger.open(), stall: plan, streamed: random.IntN(3) > 0,
		recipe:  recipe{Method: byRows, First: random.Int64N(1 << 40), Parts: 1, PartRows: stalledWholeRows},
		request: sched.Request{Priority: sched.Low, Pool: stallPoolPrefix + s.name},
	}
	j.compressed = s.name == "grpc" && random.IntN(2) == 0
	plan.inLoop = j.streamed && random.IntN(2) == 0
	if j.streamed && plan.fate != stallResumed {
		j.recipe.PartRows = endless
	} else if plan.inLoop {
		j.recipe.PartRows = 12 * keysPerMiB // more than the client's buffers hide
	}
	if plan.fate == stallTimedOut {
		j.request.Priority = sched.High // which nothing can shed
	}
	return j
}

func (s *staller) stallOnce(random *rand.Rand) {
	j, nap := s.nextJob(random), upTo(random, 1500*time.Millisecond)
	plan, address, compressed := j.stall, s.server.address, j.compressed
	if !plan.inLoop {
		s.current.Store(plan)
		address = s.relay
	}
	c, hangUp := s.server.dial(address, 0)
	report, began, done := s.ledger.watch(j.id), time.Now(), make(chan struct{})
	go func() {
		defer close(done)
		s.perform(c, j)
	}()

	select {
	case <-done: // the limits turned it away
	case <-plan.stopped:
		if compressed {
			s.ledger.count(s.name, stalledGzip)
		}
		if plan.fate == stallResumed {
			time.Sleep(nap)
		} else {
			s.awaitFate(j, report, began)
		}
	}
	close(plan.resumed)
	<-done
	if plan.fate == stallResumed && s.ledger.wasAnswered(j.id) {
		s.ledger.count(s.name, stallResumed)
	}
	hangUp()
	s.awaitEmptyPool(j.request.Pool)
}

// awaitFate returns when the server has given up on the reader, which is still not reading.
func (s *staller) awaitFate(j *job, report <-chan sched.Report, began time.Time) {
	if j.stall.fate == stallShed {
		s.perform(s.shared, &job{
			recipe:  recipe{Method: byRows, Parts: 1, PartRows: 10},
			request: sched.Request{Priority: sched.High, Pool: j.request.Pool, MemoryEstimate: rivalBytes},
		})
	}
	select {
	case <-time.After(patience):
		s.t.Errorf("%s: the server never gave up on %+v; the gate has %+v", s.name, j, s.gate.Requests())
	case r := <-report:
		if early := time.Since(began) < soakWriteTimeout; r.Dropped && early == (j.stall.fate == stallShed) {
			s.ledger.count(s.name, j.stall.fate)
		}
	}
}

func (s *staller) awaitEmptyPool(name string) {
	busy := func(p gate.PoolStats) bool { return p.Name == name && p.Local != gate.Usage{} }
	if !holdsWithin(patience, func() bool { return !slices.ContainsFunc(s.gate.Stats().Pools, busy) }) {
		s.t.Errorf("pool %s is still in use after its reader has gone: %+v", name, s.gate.Requests())
	}
}

func holdsWithin(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
