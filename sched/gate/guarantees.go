package gate

import (
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/minshare"
)

// guarantees decides the order of the priorities: strict, unless one is owed its [Limits.MinShare].
type guarantees struct {
	enabled bool
	byBand  [bands]minshare.Guarantee
	// These count the metered requests, which is all of them while enabled.
	working, begun [bands]int
}

func (gs *guarantees) configure(parts [bands]float64, now time.Duration) {
	gs.advance(now)
	gs.enabled = parts != [bands]float64{}
	for band, part := range parts {
		gs.byBand[band].SetPart(part)
	}
}

func (gs *guarantees) advance(now time.Duration) {
	for band := range gs.byBand {
		gs.byBand[band].Advance(now)
	}
}

// count is called when e's meter changes. working is the change in its working goroutines.
func (gs *guarantees) count(e *entry, working int, hadBegun bool) {
	gs.working[e.band()] += working
	if e.begun() && !hadBegun {
		gs.begun[e.band()]++
	} else if hadBegun && !e.begun() {
		gs.begun[e.band()]--
	}
}

// observe notes the load from now until the gate next changes.
func (gs *guarantees) observe(now time.Duration, queued [bands]int) {
	gs.advance(now)
	all, overtaken := gs.working[0]+gs.working[1]+gs.working[2], false
	for band := range gs.byBand {
		gs.byBand[band].SetLoad(minshare.Load{
			Own: gs.working[band], All: all, Waiting: queued[band] > 0, Begun: gs.begun[band] > 0, Overtaken: overtaken,
		})
		overtaken = overtaken || queued[band] > 0
	}
}

// owed reports whether a priority has had less than its share.
func (gs *guarantees) owed(band int, clock *clock) bool {
	if !gs.enabled {
		return false
	}
	gs.byBand[band].Advance(clock.now())
	return gs.byBand[band].Owed()
}
