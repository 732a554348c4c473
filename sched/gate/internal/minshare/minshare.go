// Package minshare is the arithmetic of a guaranteed part of the busy time.
//
// Each guaranteed priority has a credit, which grows by its part of everybody's busy time
// and shrinks by its own busy time. While the credit is positive, the priority goes first.
// The gate calls [Guarantee.Advance] and [Guarantee.SetLoad] at each change, and asks
// [Guarantee.Owed] before it grants.
package minshare

import (
	"math"
	"time"
)

const (
	// Grace bounds the credit gained while a priority is not waiting to run, and the debt
	// run up while no higher priority waits. So a quiet period cannot be saved up and spent
	// later.
	Grace = 10 * time.Millisecond
	// Most bounds the credit and the debt at all times.
	Most = time.Second

	// scale makes parts whole numbers, so the result does not depend on how often it is worked out.
	scale = 10_000
)

// Load is what happens during a span of time.
type Load struct {
	// Own and All count the busy goroutines: the guarantee's, and everybody's.
	Own, All int
	// Waiting is set if it has work that waits to run, and Begun if it has any that has begun.
	Waiting, Begun bool
	// Overtaken is set if work that would otherwise go first is waiting.
	Overtaken bool
}

// A Guarantee tracks one priority's credit. The zero value guarantees nothing.
type Guarantee struct {
	part   int64
	credit int64
	load   Load
	since  time.Duration
}

// SetPart sets the part that is guaranteed, from 0 to 1.
func (g *Guarantee) SetPart(part float64) {
	g.part = int64(math.Ceil(part*scale - 1e-6))
	if g.part == 0 {
		g.credit = 0
	}
}

// Advance brings the credit up to now, under the load that was last set.
func (g *Guarantee) Advance(now time.Duration) {
	elapsed := int64(now - g.since)
	g.since = now
	rate := g.part*int64(g.load.All) - scale*int64(g.load.Own)
	if g.part == 0 || rate == 0 {
		return
	}
	// Any longer would pass the bounds anyway, and might overflow.
	change := rate * min(elapsed, 2*scaled(Most)/max(rate, -rate)+1)
	if rate > 0 {
		g.credit = min(g.credit+change, max(g.credit, g.ceiling()))
	} else {
		g.credit = max(g.credit+change, min(g.credit, g.floor()))
	}
}

// SetLoad sets the load from the last Advance on.
func (g *Guarantee) SetLoad(load Load) {
	g.load = load
	if !load.Waiting && !load.Begun {
		g.credit = min(g.credit, 0)
	}
}

// Owed reports whether it has had less than its part.
func (g *Guarantee) Owed() bool { return g.credit > 0 }

// Forfeit notes that it was offered a turn and could not use it.
func (g *Guarantee) Forfeit() { g.credit = min(g.credit, scaled(Grace)) }

func (g *Guarantee) ceiling() int64 {
	switch {
	case g.load.Waiting:
		return scaled(Most)
	case g.load.Begun:
		return scaled(Grace)
	default:
		return 0
	}
}

func (g *Guarantee) floor() int64 {
	if g.load.Overtaken {
		return -scaled(Most)
	}
	return -scaled(Grace)
}

func scaled(d time.Duration) int64 { return int64(d) * scale }
