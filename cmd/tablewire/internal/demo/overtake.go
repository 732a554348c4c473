package demo

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/endpoint"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

const (
	floodSize  = 100
	floodSleep = 10 * time.Millisecond
)

func showOvertaking(ctx context.Context, r *report, url endpoint.URL) error {
	client, err := endpoint.NewClient(url, nil)
	if err != nil {
		return err
	}
	defer client.Close()

	r.linef("\n%d low-priority queries of %v each queue for %d permits. Then one more arrives:\n", floodSize, floodSleep, permits)
	for _, priority := range []sched.Priority{sched.Low, sched.High} {
		latency, overtaken, err := behindFlood(ctx, client, priority)
		if err != nil {
			return fmt.Errorf("a query of %v priority: %w", priority, err)
		}
		r.linef("  at %-4v priority it is answered in %5.1f ms, ahead of %d of them", priority, latency.Seconds()*1000, overtaken)
		if priority == sched.High && overtaken < floodSize/2 {
			return errors.New("the high-priority query did not overtake the flood")
		}
	}
	return nil
}

// behindFlood times a small query that is sent while a flood waits, and counts
// the flood's queries that were still unanswered when its own answer came.
func behindFlood(ctx context.Context, client *endpoint.Client, priority sched.Priority) (time.Duration, int, error) {
	var flood sync.WaitGroup
	answers := make(chan error, floodSize)
	for range floodSize {
		flood.Go(func() { answers <- ask(ctx, client, fmt.Sprint("sleep ", floodSleep), sched.Low) })
	}
	floodErr := <-answers // by now the rest are queued

	start := time.Now()
	err := ask(ctx, client, "numeric 1", priority)
	latency, overtaken := time.Since(start), floodSize-1-len(answers)

	flood.Wait()
	for floodErr == nil && len(answers) > 0 {
		floodErr = <-answers
	}
	return latency, overtaken, errors.Join(err, floodErr)
}

// ask fetches a whole result, and drops it.
func ask(ctx context.Context, client *endpoint.Client, query string, priority sched.Priority) error {
	return client.Fetch(ctx, &sched.Request{Query: query, Priority: priority}, true, func(*datatable.Table) error { return nil })
}
