package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tablewire/tablewire/bench/internal/node"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

const (
	overloadWork    = 30 * time.Millisecond
	overloadTimeout = 400 * time.Millisecond
	overloadTime    = 2 * time.Second
	overloadRows    = 6400
)

func overloadComparison() comparison {
	return comparison{
		name: "overload", unit: unit{symbol: "percent"}, mostRounds: loadRounds, bounds: []bound{atLeast("useful_percent", 90)},
		setUp: func(f *fixture) (ours, rival side, err error) {
			check := f.checkNode(node.Config{Transport: node.TCP})
			return side{check, func() (sample, error) { return measureOverload(f, false, gate.FCFS, gate.Fair) }},
				side{check, func() (sample, error) { return measureOverload(f, true, gate.FCFS) }}, nil
		},
	}
}

// measureOverload's figure is the least part of the capacity that goes to requests that finish in time.
func measureOverload(f *fixture, noEarlyRefusal bool, policies ...gate.Policy) (sample, error) {
	call := node.Call{Job: node.Job{Name: "work", Rows: overloadRows, Steps: node.StepsFor(overloadWork / overloadRows)}}
	s := sample{figure: 100, extras: map[string]float64{}}
	// At ten times capacity the client takes a fifth of a processor, which must not count against the server.
	processors := max(1, runtime.GOMAXPROCS(0)-1)
	for _, policy := range policies {
		err := f.withNode(node.Config{Transport: node.TCP, Processors: processors, Policy: policy, NoEarlyRefusal: noEarlyRefusal}, func(t *trial) error {
			before, err := t.capacity(call)
			if err != nil {
				return err
			}
			for _, times := range []float64{2, 10} {
				useful, err := t.offer(call, times*before)
				if err != nil {
					return err
				}
				after, err := t.capacity(call) // since the machine's speed drifts
				if err != nil {
					return err
				}
				capacity := (before + after) / 2
				before = after
				s.addCase("useful_percent", fmt.Sprintf("%s/%gx", policy, times), 100*useful/capacity)
				s.figure = max(0.1, min(s.figure, 100*useful/capacity))
			}
			return nil
		})
		if err != nil {
			return s, err
		}
	}
	return s, nil
}

// capacity returns the calls a second that the node answers for clients that wait their turn.
func (t *trial) capacity(call node.Call) (perSecond float64, err error) {
	err = t.beside(slices.Repeat([]node.Call{call}, 2*runtime.GOMAXPROCS(0)), warmUp, func() error {
		rates, err := t.rates(t.sleeper(overloadTime / 2))
		perSecond = max(1, rates[call.Name]/float64(call.Rows))
		return err
	})
	return perSecond, err
}

// offer starts calls at a fixed rate, however the node copes, and returns how
// many a second are answered in time once its queue has filled.
func (t *trial) offer(call node.Call, perSecond float64) (answered float64, err error) {
	client, err := t.dial()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	from := start.Add(t.span(2 * overloadTimeout))
	until := from.Add(t.span(overloadTime))
	var inTime atomic.Int64
	var calling errgroup.Group
	for due := start; due.Before(until); due = due.Add(time.Duration(float64(time.Second) / perSecond)) {
		time.Sleep(time.Until(due))
		calling.Go(func() error {
			ctx, cancel := context.WithTimeout(t.ctx, overloadTimeout)
			defer cancel()
			err := client.Do(ctx, call)
			if now := time.Now(); err == nil && now.After(from) && now.Before(until) {
				inTime.Add(1)
			}
			if errors.Is(err, sched.ErrOverloaded) || errors.Is(err, context.DeadlineExceeded) {
				return nil
			}
			return err
		})
	}
	err = calling.Wait()
	return float64(inTime.Load()) / until.Sub(from).Seconds(), err
}
