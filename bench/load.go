package main

import (
	"context"
	"errors"
	"slices"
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
	ctx       context.Context
	transport node.Transport
	clients   []*node.Client
}

// withNode runs measure against a fresh node.
func (f *fixture) withNode(config node.Config, measure func(*trial) error) error {
	n, err := node.Start(f.ctx, config)
	if err != nil {
		return err
	}
	t := &trial{Node: n, plan: f.plan, ctx: f.ctx, transport: config.Transport}
	err = measure(t)
	for _, c := range t.clients {
		_ = c.Close()
	}
	return errors.Join(err, n.Stop())
}

// smallCall asks for ten rows that take no computing.
func smallCall() node.Call { return node.Call{Job: node.Job{Name: "small", Rows: smallRows}} }

// checkNode returns a check that a node answers.
func (f *fixture) checkNode(config node.Config) func() error {
	return func() error {
		return f.withNode(config, func(t *trial) error {
			_, err := t.dial()
			return err
		})
	}
}

// dial returns a client that has connected.
func (t *trial) dial() (*node.Client, error) {
	c, err := node.Dial(t.transport, t.Address)
	if err != nil {
		return nil, err
	}
	t.clients = append(t.clients, c)
	return c, c.Do(t.ctx, smallCall())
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
		if clients[i], err = t.dial(); err != nil {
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
					return nil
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

func mustSucceed(err error) error { return err }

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

// latencies are in order, least first.
type latencies []time.Duration

func (l latencies) percentile(p int) time.Duration { return l[(len(l)*p+99)/100-1] }

// probe makes calls for the given time. They start at a steady rate, so that a
// slow one does not hide those that would have come behind it.
func probe(length, interval time.Duration, call func() error) (latencies, error) {
	times := make(latencies, max(1, length/interval))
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

func inMilliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

// ratio is 0 where a run was too short for the divisor to count anything.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
