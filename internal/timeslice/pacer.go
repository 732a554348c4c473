package timeslice

import (
	"context"
	"math"
	"time"
)

const (
	// lookInterval is how often a Pacer aims to look at the clock.
	lookInterval = Length / 8
	// maxStride bounds the overrun when steps suddenly get slower.
	maxStride = 1024
)

// A Pacer turns a loop's steps into checks. Reading the clock costs as much as
// a few rows, so it learns how many steps fit between looks. It belongs to one
// goroutine. The zero value never checks.
type Pacer struct {
	slicer *Slicer
	stride int // steps from one look to the next
	taken  int
	looked time.Duration
	ran    time.Duration // not yet added to the backoff's total
}

// NewPacer returns a Pacer for the request that ctx belongs to, if any.
func NewPacer(ctx context.Context) Pacer { return Pacer{slicer: From(ctx), stride: 1} }

// Slack returns how many steps may be taken before the one that must call Step.
func (p *Pacer) Slack() int {
	if p.slicer == nil {
		return math.MaxInt32
	}
	return p.stride - p.taken - 1
}

// Step counts n steps, and checks if it is time to. Its error is the [Holder]'s.
func (p *Pacer) Step(ctx context.Context, n int) error {
	if p.slicer == nil {
		return nil
	}
	p.taken += n
	if p.taken < p.stride {
		return nil
	}
	return p.look(ctx)
}

func (p *Pacer) look(ctx context.Context) (err error) {
	at := now()
	if p.looked != 0 {
		p.stride = nextStride(p.taken, at-p.looked)
		p.ran += at - p.looked
	}
	if p.ran >= Length {
		network.backoff.ran.Add(int64(p.ran))
		p.ran = 0
	}
	p.taken = 0
	p.looked = at
	if p.slicer.age(at) >= Length {
		p.looked, err = p.slicer.end(ctx)
	}
	return err
}

// handOverTime is about the most that the handing over of a block computes for, between checks of its own.
const handOverTime = 5 * Length

// HandOver calls send, which gives a block away. Most of a long call is a wait, for a reader or
// for a permit. If that counted as running, it would hide a goroutine that reaches no checks.
func (p *Pacer) HandOver(send func()) {
	start := now()
	send()
	if p.looked != 0 {
		p.looked += max(0, now()-start-handOverTime)
	}
}

// nextStride shrinks at once but grows by degrees, since a few quick steps prove little.
func nextStride(steps int, took time.Duration) int {
	fitting := int64(steps) * int64(lookInterval) / int64(max(took, 1))
	return int(max(1, min(fitting, 8*int64(steps), maxStride)))
}
