package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"
)

// A comparison is one row of the table.
type comparison struct {
	name   string
	unit   unit
	target float64 // the least speedup that we aim for
	bounds []bound
	// mostRounds, unless zero, caps the turns of a comparison that is slow.
	mostRounds int
	// setUp makes the data and starts the servers, before any clock runs.
	setUp func(f *fixture) (ours, rival side, err error)
}

// noTarget marks a comparison that is only reported.
const noTarget = 0

// errSkipped, wrapped in setUp's error, means that the rival is not installed.
var errSkipped = errors.New("skipped")

// A unit says what a figure counts, and which way is better.
type unit struct {
	symbol        string
	lowerIsBetter bool
}

func (u unit) speedup(ours, rival float64) float64 {
	if u.lowerIsBetter {
		return rival / ours
	}
	return ours / rival
}

// A side is one way of doing a comparison's job.
type side struct {
	// check does the job once, untimed, and verifies what arrives.
	check func() error
	// measure takes one turn. The side holds the clock, so its figure can be a
	// rate, a percentile, or what a child process reports.
	measure func() (sample, error)
}

// A sample is the outcome of one turn.
type sample struct {
	figure float64            // in the comparison's unit
	extras map[string]float64 // other figures, by a name that includes their unit
}

// A plan says how much work to do.
type plan struct {
	rounds   int
	turnTime time.Duration // the least time for which a turn repeats its job
	shrink   int           // divides the size of every job
}

func fullPlan() plan { return plan{rounds: 11, turnTime: 200 * time.Millisecond, shrink: 1} }

// A fixture holds what one comparison has set up.
type fixture struct {
	plan
	ctx      context.Context
	cleanups []func()
}

// sized returns the size to use for a job whose stated size is full.
func (f *fixture) sized(full int) int { return max(full/f.shrink, 1) }

// cleanUp has undo called when the comparison ends, latest first.
func (f *fixture) cleanUp(undo func()) { f.cleanups = append(f.cleanups, undo) }

func (f *fixture) close() {
	for _, undo := range slices.Backward(f.cleanups) {
		undo()
	}
}

// A contestant is a side with the turns that it has taken.
type contestant struct {
	side
	name    string
	samples []sample
}

func (c comparison) run(ctx context.Context, p plan) (result, error) {
	f := &fixture{plan: p, ctx: ctx}
	defer f.close()
	ours, rival := &contestant{name: "ours"}, &contestant{name: "rival"}
	var err error
	ours.side, rival.side, err = c.setUp(f)
	if err != nil {
		return result{}, err
	}
	order := []*contestant{ours, rival}
	for _, next := range order {
		if err := next.check(); err != nil {
			return result{}, fmt.Errorf("checking %s: %w", next.name, err)
		}
	}
	for range min(p.rounds, cmp.Or(c.mostRounds, p.rounds)) {
		for _, next := range order {
			if err := next.takeTurn(); err != nil {
				return result{}, fmt.Errorf("measuring %s: %w", next.name, err)
			}
		}
		slices.Reverse(order) // so that a drift in the machine's speed favours neither
	}
	return newResult(c, medians(ours.samples), medians(rival.samples)), nil
}

func (c *contestant) takeTurn() error {
	runtime.GC() // neither side pays for the other's garbage
	s, err := c.measure()
	if err != nil {
		return err
	}
	if s.figure <= 0 || math.IsNaN(s.figure) || math.IsInf(s.figure, 0) {
		return fmt.Errorf("got the figure %v, which makes no ratio", s.figure)
	}
	c.samples = append(c.samples, s)
	return nil
}

// medians takes the median of each figure on its own.
func medians(samples []sample) sample {
	var figures []float64
	extras := make(map[string][]float64)
	for _, s := range samples {
		figures = append(figures, s.figure)
		for name, value := range s.extras {
			extras[name] = append(extras[name], value)
		}
	}
	middle := sample{figure: median(figures), extras: make(map[string]float64)}
	for name, values := range extras {
		middle.extras[name] = median(values)
	}
	return middle
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
