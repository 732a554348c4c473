package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tablewire/tablewire/bench/internal/node"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

const (
	floodPermits   = 2
	floodPerPermit = 100
	floodWork      = time.Millisecond // for which each request of the flood holds its permit
	probes         = 200
	probeInterval  = 2 * time.Millisecond
	floodQuery     = "flood"
)

func setUpOvertake(f *fixture) (ours, rival side, err error) {
	if ours, err = floodedSide(f, gate.FCFS, sched.Request{Priority: sched.Low}, sched.Request{Priority: sched.High}); err != nil {
		return ours, rival, err
	}
	rival, err = floodedSide(f, gate.FCFS, sched.Request{}, sched.Request{})
	return ours, rival, err
}

func setUpFair(f *fixture) (ours, rival side, err error) {
	flood, small := sched.Request{Group: "flooding"}, sched.Request{Group: "quiet"}
	if ours, err = floodedSide(f, gate.TokenBucket, flood, small); err != nil {
		return ours, rival, err
	}
	rival, err = floodedSide(f, gate.FCFS, flood, small)
	return ours, rival, err
}

// floodedSide measures the p99 latency of small requests over TCP, beside a flood that keeps every permit busy.
func floodedSide(f *fixture, policy gate.Policy, flood, small sched.Request) (side, error) {
	// The worker limits would keep a permit free of the flood, and hide what the order of grants does.
	g, err := gate.New(gate.Config{Policy: policy, Limits: gate.Limits{
		Permits: floodPermits,
		Workers: gate.Workers{Unlimited: true},
		Pools:   map[string]gate.Pool{gate.DefaultPool: {MaxQueued: new(10_000)}},
	}})
	if err != nil {
		return side{}, err
	}
	runner, err := sched.New(sched.HandlerFunc(answerOneRow), sched.Config{Gate: g})
	if err != nil {
		return side{}, err
	}
	server := &transport.Server{Scheduler: runner}
	address, err := f.serve(server.Serve)
	if err != nil {
		return side{}, err
	}
	flooder, prober := &transport.Client{Address: address}, &transport.Client{Address: address}
	f.cleanUp(func() { _, _, _ = flooder.Close(), prober.Close(), server.Close() })
	flood.Query = floodQuery

	measure := func() (sample, error) {
		probed := make(chan struct{})
		flooding, ctx := errgroup.WithContext(f.ctx)
		for range floodPermits * (floodPerPermit + 1) {
			flooding.Go(func() error { return queryUntil(ctx, probed, flooder, &flood) })
		}
		time.Sleep(floodPerPermit * floodWork / 2) // for the queue to fill
		times, probeErr := node.Probe(f.span(probes*probeInterval), probeInterval, func() error { return queryOneRow(ctx, prober, &small) })
		close(probed)
		if err := flooding.Wait(); err != nil {
			return sample{}, fmt.Errorf("the flood: %w", err)
		}
		return sample{figure: inMilliseconds(times.Percentile(99))}, probeErr
	}
	return side{measure: measure, check: func() error { return queryOneRow(f.ctx, prober, &small) }}, nil
}

func answerOneRow(_ context.Context, req *sched.Request, res *sched.Result) error {
	if req.Query == floodQuery {
		time.Sleep(floodWork)
	}
	rows := res.Rows(datatable.Schema{{Name: "n", Type: datatable.TypeLong}})
	rows.Long(1)
	return rows.EndRow()
}

func queryOneRow(ctx context.Context, client *transport.Client, req *sched.Request) error {
	table, err := client.Query(ctx, req)
	defer table.Release()
	if err == nil && table.Rows() != 1 {
		return fmt.Errorf("got %d rows, want 1", table.Rows())
	}
	return err
}

func queryUntil(ctx context.Context, stop <-chan struct{}, client *transport.Client, req *sched.Request) error {
	for {
		select {
		case <-stop:
			return nil
		default:
		}
		if err := queryOneRow(ctx, client, req); err != nil {
			return err
		}
	}
}
