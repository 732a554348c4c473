package demo

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/endpoint"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

const (
	lowRows, highRows = 20_000, 10
	probeTime         = 400 * time.Millisecond
	probeInterval     = 2 * time.Millisecond
	maxBusyPermits    = 32 // keeps the load within a connection's limit of requests
)

// hashRows computes for each row, and knows nothing of scheduling.
func hashRows(_ context.Context, req *sched.Request, res *sched.Result) error {
	count := lowRows
	if req.Query == "small" {
		count = highRows
	}
	rows := res.Rows(datatable.Schema{{Name: "hash", Type: datatable.TypeInt}})
	var input [2048]byte
	for range count {
		sum := sha256.Sum256(input[:])
		copy(input[:], sum[:])
		rows.Int(int32(sum[0]))
		if err := rows.EndRow(); err != nil {
			return err
		}
	}
	return nil
}

func showTimeSlices(ctx context.Context, r *report) error {
	busy := min(runtime.GOMAXPROCS(0), maxBusyPermits)
	r.linef("\nLow-priority queries compute on %d of %d processors. A high-priority query of %d rows takes:", busy, runtime.GOMAXPROCS(0), highRows)
	for _, run := range []struct {
		title      string
		lowClients int
		timeSlices bool
	}{
		{"on an idle server", 0, true},
		{"without time slices", busy + 2, false},
		{"with time slices", busy + 2, true},
	} {
		latencies, err := besideLowWork(ctx, gate.Limits{Permits: busy, TimeSlices: &run.timeSlices}, run.lowClients)
		if err != nil {
			return fmt.Errorf("%s: %w", run.title, err)
		}
		r.linef("  %-19s %6.2f ms at the median, and %6.2f ms at worst, in %d tries",
			run.title, latencies[len(latencies)/2].Seconds()*1000, slices.Max(latencies).Seconds()*1000, len(latencies))
	}
	return nil
}

// besideLowWork returns the latencies of small high-priority queries, in order, on a server of their own.
func besideLowWork(ctx context.Context, limits gate.Limits, lowClients int) ([]time.Duration, error) {
	node, err := endpoint.Start(ctx, sched.HandlerFunc(hashRows), endpoint.Config{Addresses: map[string]string{"tcp": anyPort}, Gate: gate.Config{Limits: limits}})
	if err != nil {
		return nil, err
	}
	defer node.Close()
	client, err := endpoint.NewClient(node.URLs()[0], nil)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	loading, stop := context.WithCancel(ctx)
	defer stop()
	var load errgroup.Group
	for range lowClients {
		load.Go(func() error {
			for loading.Err() == nil {
				if err := ask(loading, client, "large", sched.Low); err != nil && loading.Err() == nil {
					return err
				}
			}
			return nil
		})
	}
	latencies, err := probe(ctx, client)
	stop()
	return latencies, errors.Join(err, load.Wait(), node.Shutdown(ctx))
}

func probe(ctx context.Context, client *endpoint.Client) (latencies []time.Duration, _ error) {
	for end := time.Now().Add(probeTime); len(latencies) == 0 || time.Now().Before(end); {
		time.Sleep(probeInterval)
		start := time.Now()
		if err := ask(ctx, client, "small", sched.High); err != nil {
			return nil, err
		}
		latencies = append(latencies, time.Since(start))
	}
	slices.Sort(latencies)
	return latencies, nil
}
