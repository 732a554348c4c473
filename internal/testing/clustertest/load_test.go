//go:build integration && unix

package clustertest

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// A load keeps servers busy with requests that sleep, and samples how many each is running.
type load struct {
	sleep   time.Duration
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu       sync.Mutex
	samples  map[*server][]sample
	answers  map[*server][]time.Time
	failures map[*server][]error
	refusals int
}

type sample struct {
	at      time.Time
	running int
}

func newLoad(t *testing.T, sleep time.Duration) *load {
	l := &load{sleep: sleep, samples: map[*server][]sample{}, answers: map[*server][]time.Time{}, failures: map[*server][]error{}}
	l.ctx, l.cancel = context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(l.stop)
	return l
}

func (l *load) press(servers ...*server) { l.pressWith(12, servers...) }

// pressWith gives each server that many clients, which send one request after another until one fails.
func (l *load) pressWith(clients int, servers ...*server) {
	for _, s := range servers {
		l.workers.Go(func() {
			for l.sample(s) {
				time.Sleep(15*time.Millisecond + rand.N(20*time.Millisecond)) // in step with nothing
			}
		})
		for range clients {
			l.workers.Go(func() {
				client := &transport.Client{Address: s.address}
				defer client.Close()
				for l.send(s, client) {
				}
			})
		}
	}
}

func (l *load) sample(s *server) (ok bool) {
	status, err := s.status()
	return l.record(s, err, func() { l.samples[s] = append(l.samples[s], sample{time.Now(), status.Pools[0].Local.Running}) })
}

func (l *load) send(s *server, client *transport.Client) (ok bool) {
	table, err := client.Query(l.ctx, &sched.Request{Query: "sleep " + l.sleep.String()})
	table.Release()
	if errors.Is(err, sched.ErrOverloaded) {
		time.Sleep(50 * time.Millisecond)
		return l.record(s, nil, func() { l.refusals++ })
	}
	return l.record(s, err, func() { l.answers[s] = append(l.answers[s], time.Now()) })
}

func (l *load) record(s *server, err error, success func()) (ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.ctx.Err() != nil:
		return false
	case err != nil:
		l.failures[s] = append(l.failures[s], err)
		return false
	}
	success()
	return true
}

// finish lets the requests that are running now be answered, and stops. The records may then be read.
func (l *load) finish() {
	time.Sleep(l.sleep + 250*time.Millisecond)
	l.stop()
}

func (l *load) stop() {
	l.cancel()
	l.workers.Wait()
}

type window struct{ from, to time.Time }

// waitOut returns the next stretch of time, once it has passed.
func waitOut(d time.Duration) window {
	from := time.Now()
	time.Sleep(d)
	return window{from, from.Add(d)}
}

// A timeline is how many requests ran in each millisecond.
type timeline []int

func (w window) timeline() timeline { return make(timeline, w.to.Sub(w.from).Milliseconds()) }

func (w window) add(counts timeline, from, to time.Time, running int) {
	for i := max(0, from.Sub(w.from).Milliseconds()); i < min(to.Sub(w.from).Milliseconds(), int64(len(counts))); i++ {
		counts[i] += running
	}
}

// running is what the servers reported. Each sample stands until the next.
func (l *load) running(w window, servers ...*server) timeline {
	counts := w.timeline()
	for _, s := range servers {
		for i, next := range l.samples[s][1:] {
			last := l.samples[s][i]
			w.add(counts, last.at, next.at, last.running)
		}
	}
	return counts
}

// slept is what the clients saw: each answer stands for one sleep. It falls
// short of the time in a slot by however late the machine wakes the sleeper.
func (l *load) slept(w window, servers ...*server) timeline {
	counts := w.timeline()
	for _, s := range servers {
		for _, answer := range l.answers[s] {
			w.add(counts, answer.Add(-l.sleep), answer, 1)
		}
	}
	return counts
}

func (c timeline) mean() float64 {
	total := 0
	for _, count := range c {
		total += count
	}
	return float64(total) / float64(len(c))
}

// reaches returns how long it took for that many to be running, or the whole time if they never were.
func (c timeline) reaches(count int) time.Duration {
	return time.Duration(slices.IndexFunc(append(c, count), func(n int) bool { return n >= count })) * time.Millisecond
}
