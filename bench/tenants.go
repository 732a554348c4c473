package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tablewire/tablewire/bench/internal/node"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

const sharingTime = 1500 * time.Millisecond

// A tenant has endless streams, and is owed a part of the rows.
type tenant struct {
	name     string
	priority sched.Priority
	streams  int
	owed     float64
}

func tenantsComparison() comparison {
	return comparison{
		name: "tenants", unit: unit{symbol: "points", lowerIsBetter: true}, mostRounds: loadRounds,
		bounds: []bound{atMost("share_error_points", 5), atMost("slowest_small_ms", 100), atMost("min_share_error_points", 5), atMost("strict_low_percent", 5)},
		setUp: func(f *fixture) (ours, rival side, err error) {
			check := f.checkNode(node.Config{Transport: node.TCP})
			return side{check, func() (sample, error) { return measureTenants(f, gate.Fair) }},
				side{check, func() (sample, error) { return measureTenants(f, gate.RoundRobin) }}, nil
		},
	}
}

// measureTenants' figure is how far the worst share is from its weight's.
func measureTenants(f *fixture, policy gate.Policy) (sample, error) {
	weights := map[string]gate.GroupLimits{"a": {Weight: 7}, "b": {Weight: 2}, "c": {Weight: 1}}
	weighted := []tenant{{"a", sched.Normal, 2, 0.7}, {"b", sched.Normal, 3, 0.2}, {"c", sched.Normal, 12, 0.1}}
	s := sample{figure: 0.01, extras: map[string]float64{}}
	// Two streams cannot use more than two processors.
	for _, processors := range []int{1, 2} {
		name := fmt.Sprint(processors)
		config := node.Config{Transport: node.TCP, Processors: processors, Policy: policy, Limits: gate.Limits{Groups: weights}}
		points, slowest, err := share(f, config, weighted, true)
		if err != nil {
			return s, err
		}
		s.figure = max(s.figure, points)
		s.addCase("share_error_points", name, points)
		s.addCase("slowest_small_ms", name, inMilliseconds(slowest))
		if policy != gate.Fair {
			continue
		}

		config.Limits = gate.Limits{MinShare: map[gate.Priority]float64{gate.Low: 0.2}}
		if points, _, err = share(f, config, []tenant{{"high", sched.High, 4, 0.8}, {"low", sched.Low, 4, 0.2}}, false); err != nil {
			return s, err
		}
		s.addCase("min_share_error_points", name, points)

		config.Policy, config.Limits = gate.FCFS, gate.Limits{Permits: processors}
		if points, _, err = share(f, config, []tenant{{"low", sched.Low, 4, 0}, {"high", sched.High, 4, 1}}, false); err != nil {
			return s, err
		}
		s.addCase("strict_low_percent", name, points)
	}
	return s, nil
}

// share returns the largest error in the tenants' parts, and with probes the slowest small request of any of them.
func share(f *fixture, config node.Config, tenants []tenant, probes bool) (points float64, slowest time.Duration, err error) {
	var calls []node.Call
	for _, t := range tenants {
		job := node.Job{Name: t.name, Rows: node.Endless, Steps: node.StepsFor(100 * time.Nanosecond)}
		calls = append(calls, slices.Repeat([]node.Call{{Job: job, Priority: t.priority, Group: t.name, Stream: true}}, t.streams)...)
	}
	err = f.withNode(config, func(t *trial) error {
		return t.beside(calls, sharingTime/2, func() error {
			rates, err := t.rates(func() error {
				if !probes {
					return t.sleeper(sharingTime)()
				}
				for _, group := range []string{"a", "b", "c", "unnamed"} {
					times, err := t.probe(node.SmallCall(sched.Normal, group), sharingTime/4, 5*probeInterval)
					if err != nil {
						return err
					}
					slowest = max(slowest, times.Percentile(100))
				}
				return nil
			})
			points = worstError(tenants, rates)
			return err
		})
	})
	return points, slowest, err
}

func worstError(tenants []tenant, rates map[string]float64) (points float64) {
	var total float64
	for _, t := range tenants {
		total += rates[t.name]
	}
	for _, t := range tenants {
		points = max(points, 100*math.Abs(ratio(rates[t.name], total)-t.owed))
	}
	return points
}
