package main

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tablewire/tablewire/bench/internal/node"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

const (
	memoryLimit   = 256 << 20
	responseBytes = 88_000_000
	memoryTime    = 3 * time.Second
)

func memoryComparison() comparison {
	return comparison{
		name: "memory", unit: gigabytesPerSecond, target: 0.7, mostRounds: loadRounds, bounds: []bound{atMost("failed_percent", 10)},
		setUp: func(f *fixture) (ours, rival side, err error) {
			check := f.checkNode(node.Config{Transport: node.TCP})
			return side{check, func() (sample, error) { return measureMemory(f, 12, gate.FCFS, gate.Fair) }},
				side{check, func() (sample, error) { return measureMemory(f, 2, gate.FCFS) }}, nil
		},
	}
}

// measureMemory has clients loop on whole responses of which only two fit at
// once. Its figure is the throughput under the slower policy.
func measureMemory(f *fixture, clients int, policies ...gate.Policy) (sample, error) {
	call := node.Call{Job: node.Job{Name: "whole", Rows: int64(f.sized(responseBytes) / node.RowBytes), Steps: node.StepsFor(10 * time.Nanosecond)}}
	s := sample{extras: map[string]float64{}}
	var rates []float64
	for _, policy := range policies {
		var answered, failed atomic.Int64
		count := func(err error) error {
			if errors.Is(err, sched.ErrResourceLimit) {
				failed.Add(1)
				return nil
			}
			answered.Add(1)
			return err
		}
		config := node.Config{Transport: node.TCP, Policy: policy, Limits: gate.Limits{Memory: int64(f.sized(memoryLimit))}}
		err := f.withNode(config, func(t *trial) error {
			return t.underLoad(slices.Repeat([]node.Call{call}, clients), count, func() error {
				time.Sleep(t.span(memoryTime / 3))
				start, before := time.Now(), answered.Load()
				time.Sleep(t.span(memoryTime))
				rates = append(rates, float64(max(1, answered.Load()-before)*call.Rows*node.RowBytes)/1e9/time.Since(start).Seconds())
				return nil
			})
		})
		if err != nil {
			return s, err
		}
		s.addCase("failed_percent", string(policy), 100*ratio(float64(failed.Load()), float64(failed.Load()+answered.Load())))
		s.addCase("gigabytes_per_second", string(policy), rates[len(rates)-1])
	}
	s.figure = slices.Min(rates)
	return s, nil
}
