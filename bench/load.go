package main

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tablewire/tablewire/bench/internal/node"
)

// loadRounds is the most turns for a comparison whose turns take seconds.
const loadRounds = 3

// A trial is one node and its clients.
type trial struct {
	*node.Node
	plan
	ctx     context.Context
	prober  node.Prober
	clients []*node.Client
}

// withNode runs measure against a fresh node.
func (f *fixture) withNode(config node.Config, measure func(*trial) error) error {
	n, err := node.Start(f.ctx, config)
	if err != nil {
		return err
	}
	prober, err := n.StartProber(f.ctx)
	if err != nil {
		return errors.Join(err, n.Stop())
	}
	t := &trial{Node: n, plan: f.plan, ctx: f.ctx, prober: prober}
	err = measure(t)
	for _, c := range t.clients {
		_ = c.Close()
	}
	return errors.Join(err, prober.Stop(), n.Stop())
}

// checkNode returns a check that a node answers.
func (f *fixture) checkNode(config node.Config) func() error {
	return func() error {
		return f.withNode(config, func(t *trial) error {
			_, err := t.dial()
			return err
		})
	}
}

// dial returns a client that is closed with the node.
func (t *trial) dial() (*node.Client, error) {
	c, err := t.Dial(t.ctx)
	if err == nil {
		t.clients = append(t.clients, c)
	}
	return c, err
}

func (t *trial) probe(call node.Call, length, interval time.Duration) (node.Latencies, error) {
	return t.prober.Probe(call, t.span(length), interval)
}

// beside calls measure once the calls have been repeated for a while.
func (t *trial) beside(calls []node.Call, settle time.Duration, measure func() error) error {
	return t.underLoad(calls, func(err error) error { return err }, func() error {
		time.Sleep(t.span(settle))
		return measure()
	})
}

// span returns the time to use for a phase whose stated length is full.
func (p plan) span(full time.Duration) time.Duration { return full / time.Duration(p.shrink) }

// sleeper returns a function that lets a phase pass.
func (p plan) sleeper(full time.Duration) func() error {
	return func() error {
		time.Sleep(p.span(full))
		return nil
	}
}

// underLoad calls measure while each call is repeated by a client of its own.
// outcome is told how each ended, and returns the errors that are failures.
func (t *trial) underLoad(calls []node.Call, outcome func(error) error, measure func() error) error {
	clients := make([]*node.Client, len(calls))
	for i := range clients {
		var err error
		clients[i], err = t.dial()
		if err != nil {
			return err
		}
	}
	ctx, stop := context.WithCancel(t.ctx)
	defer stop()
	var load errgroup.Group
	for i, call := range calls {
		load.Go(func() (err error) {
			for err == nil {
				err = clients[i].Do(ctx, call)
				if ctx.Err() != nil {
					return nil //nolint:nilerr // the end of the measurement cut this call short
				}
				err = outcome(err)
			}
			return err
		})
	}
	err := measure()
	stop()
	return errors.Join(err, load.Wait())
}

// rates returns the rows a second that the node builds while during runs, by job name.
func (t *trial) rates(during func() error) (map[string]float64, error) {
	before, err := t.Progress()
	if err != nil {
		return nil, err
	}
	start := time.Now()
	if err := during(); err != nil {
		return nil, err
	}
	after, err := t.Progress()
	seconds, rates := time.Since(start).Seconds(), map[string]float64{}
	for name, rows := range after {
		rates[name] = float64(rows-before[name]) / seconds
	}
	return rates, err
}

func inMilliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

// ratio is 0 where a run was too short for the divisor to count anything.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
