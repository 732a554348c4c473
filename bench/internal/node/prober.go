package node

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Latencies are in order, least first.
type Latencies []time.Duration

// Percentile returns the least that is no less than p in 100 of them.
func (l Latencies) Percentile(p int) time.Duration { return l[(len(l)*p+99)/100-1] }

// Probe makes calls for the given time. They start at a steady rate, so that a
// slow one does not hide those that would have come behind it.
func Probe(length, interval time.Duration, call func() error) (Latencies, error) {
	times := make(Latencies, max(1, length/interval))
	var calling errgroup.Group
	for i := range times {
		calling.Go(func() error {
			start := time.Now()
			defer func() { times[i] = time.Since(start) }()
			return call()
		})
		time.Sleep(interval)
	}
	err := calling.Wait()
	slices.Sort(times)
	return times, err
}

// A Prober times calls from a process of its own. Beside clients that read large results it would time their delays too.
type Prober struct{ *child }

type probing struct {
	Call             Call
	Length, Interval time.Duration
}

// StartProber returns a prober of n, which the caller must stop.
func (n *Node) StartProber(ctx context.Context) (Prober, error) {
	c, err := startChild(ctx, role{Probe: n})
	return Prober{c}, err
}

// Probe is the function [Probe].
func (p Prober) Probe(call Call, length, interval time.Duration) (Latencies, error) {
	return ask[Latencies](p.child, probing{call, length, interval})
}

func probeOnRequest(n *Node) error {
	wakePromptly()
	ctx := context.Background()
	client, err := n.Dial(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	return answerAll(func(p probing) (Latencies, error) {
		return Probe(p.Length, p.Interval, func() error { return client.Do(ctx, p.Call) })
	})
}
