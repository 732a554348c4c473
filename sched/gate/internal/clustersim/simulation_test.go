package clustersim

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched/gate"
)

var nodes = flag.Int("nodes", 10, "how many nodes to simulate; the cost grows as its square")

const (
	heartbeat      = 100 * time.Millisecond
	clientsPerNode = 6
)

type load struct {
	name                    string
	slots, queued           int
	request, warmUp, window time.Duration
	// offer sends one node its requests until ctx ends.
	offer func(ctx context.Context, s *simulation, node int, random *rand.Rand)
}

type simulation struct {
	load
	gates   []*gate.Gate
	clients sync.WaitGroup

	mu      sync.Mutex
	running int
	changed time.Time
	tally
}

type tally struct {
	busy         time.Duration // summed over requests
	peak, writes int
	served       map[int]bool // by node
}

// backlog has clients that all begin at one instant, and each send a request when the last has ended.
func backlog(ctx context.Context, s *simulation, node int, random *rand.Rand) {
	for range clientsPerNode {
		random := rand.New(rand.NewPCG(random.Uint64(), 0))
		s.clients.Go(func() {
			for ctx.Err() == nil {
				s.send(ctx, node, s.duration(random))
			}
		})
	}
}

// arrivals has requests come at random, half as fast again as the pool can serve them.
func arrivals(ctx context.Context, s *simulation, node int, random *rand.Rand) {
	gap := float64(s.request) * float64(len(s.gates)) / float64(s.slots) / 1.5
	s.clients.Go(func() {
		for sleep(ctx, time.Duration(random.ExpFloat64()*gap)) {
			duration := s.duration(random)
			s.clients.Go(func() { s.send(ctx, node, duration) })
		}
	})
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (l load) duration(random *rand.Rand) time.Duration {
	return l.request/2 + time.Duration(random.Int64N(int64(l.request)))
}

func (s *simulation) send(ctx context.Context, node int, duration time.Duration) {
	ticket, err := s.gates[node].Acquire(ctx, gate.Request{})
	if err != nil {
		return
	}
	defer ticket.Release()
	s.count(node, 1)
	defer s.count(node, -1)
	sleep(ctx, duration)
}

func (s *simulation) count(node, change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settle()
	s.running += change
	s.served[node] = true
}

// settle accounts for the time since the last change. A count that lasted no time is no peak.
func (s *simulation) settle() {
	if elapsed := time.Since(s.changed); elapsed > 0 {
		s.busy += elapsed * time.Duration(s.running)
		s.peak = max(s.peak, s.running)
	}
	s.changed = time.Now()
}

func (s *simulation) measure(d time.Duration) tally {
	time.Sleep(d)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settle()
	measured := s.tally
	s.tally = tally{served: map[int]bool{}}
	return measured
}

// A countedTopic counts the heartbeats that would write to a store.
type countedTopic struct {
	gate.Topic
	s *simulation
}

func (c countedTopic) Exchange(changed []gate.Entry) gate.Update {
	c.s.mu.Lock()
	c.s.writes += min(1, len(changed))
	c.s.mu.Unlock()
	return c.Topic.Exchange(changed)
}

func simulate(t *testing.T, l load) (start, steady tally) {
	s := &simulation{load: l, changed: time.Now(), tally: tally{served: map[int]bool{}}}
	var hub gate.Hub
	for i := range *nodes {
		g, err := gate.New(gate.Config{Node: fmt.Sprint(i), Topic: countedTopic{hub.Join(), s}, Limits: gate.Limits{
			Permits: 64, Pools: map[string]gate.Pool{gate.DefaultPool: {MaxRunning: &l.slots, MaxQueued: &l.queued}},
		}})
		require.NoError(t, err)
		s.gates = append(s.gates, g)
		time.Sleep(heartbeat / time.Duration(*nodes)) // spreads the heartbeats evenly
	}
	ctx, stop := context.WithCancel(t.Context())
	for i := range s.gates {
		l.offer(ctx, s, i, rand.New(rand.NewPCG(uint64(i), 1)))
	}
	start, steady = s.measure(l.warmUp), s.measure(l.window)
	stop()
	s.clients.Wait()
	for _, g := range s.gates {
		g.Close()
		require.NoError(t, g.Wait(t.Context()))
	}
	return start, steady
}

func TestSimulation(t *testing.T) {
	const short, long = 20 * time.Millisecond, 2 * time.Second
	k := *nodes
	for _, l := range []load{
		{"backlog", 2 * k, clientsPerNode * k, short, time.Second, 3 * time.Second, backlog},
		{"backlog", 2 * k, clientsPerNode * k, long, 4 * time.Second, 6 * time.Second, backlog},
		{"arrivals", 2 * k, 200, short, time.Second, 3 * time.Second, arrivals},
		{"arrivals", 2 * k, 200, long, 4 * time.Second, 6 * time.Second, arrivals},
		{"scarce", 6, 200, short, 5 * time.Second, 20 * time.Second, arrivals},
		{"scarce", 6, 200, long, 5 * time.Second, 60 * time.Second, arrivals},
	} {
		t.Run(fmt.Sprint(l.name, "/", l.request), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start, steady := simulate(t, l)
				utilisation := steady.busy.Seconds() / l.window.Seconds() / float64(l.slots)
				t.Logf("%d nodes, %d slots: utilisation %.0f%%, peak %d, peak at the start %d, %d nodes served, %.0f writes/s",
					k, l.slots, 100*utilisation, steady.peak, start.peak, len(steady.served), float64(steady.writes)/l.window.Seconds())
				assert.LessOrEqual(t, max(start.peak, steady.peak), k*l.slots)
				if l.name == "backlog" { // every grant is from a queue
					assert.LessOrEqual(t, steady.peak, l.slots+k-1)
				}
				if l.slots >= k {
					assert.InDelta(t, 1, utilisation, 0.25)
					assert.Len(t, steady.served, k)
				}
			})
		})
	}
}
