package sched_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// search computes until a time limit of its own, which does not end the request.
func search(ctx context.Context, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return repeat(time.Hour, func() error { return sched.Checkpoint(ctx) })
}

func TestHandlerThatOutlivesAFailedWaitStillGivesWay(t *testing.T) {
	const limit, memory = 5 * time.Millisecond, 64 << 20
	for name, wait := range map[string]work{
		"at a check": func(ctx context.Context, _ *sched.Result) error { return search(ctx, limit) },
		"for memory": func(ctx context.Context, res *sched.Result) error {
			ctx, cancel := context.WithTimeout(ctx, limit)
			defer cancel()
			_, err := res.Ticket().AwaitCharge(ctx, memory*3/4, memory*3/4)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			limits := sliced(1)
			limits.Memory = memory
			onEveryPolicy(t, limits, func(t *testing.T, n *node) {
				high := n.start(t.Context(), sched.Request{Priority: sched.High, MemoryEstimate: memory / 4}, func(ctx context.Context, res *sched.Result) error {
					assert.NoError(t, res.Yield(func() error { time.Sleep(2 * time.Millisecond); return nil })) // lets Low begin
					return computing(50*time.Millisecond)(ctx, res)
				})
				low := n.start(t.Context(), sched.Request{Priority: sched.Low}, func(ctx context.Context, res *sched.Result) error {
					time.Sleep(time.Millisecond)
					began := time.Now()
					assert.ErrorIs(t, wait(ctx, res), context.DeadlineExceeded)
					err := computing(5*time.Millisecond)(ctx, res)
					assert.Greater(t, time.Since(began), 50*time.Millisecond, "it ran beside High, on one permit")
					return err
				})
				n.requireAll(low, high)
			})
		})
	}
}

func TestOneGoroutinesTimeLimitDoesNotFailTheOthersOfAPausedRequest(t *testing.T) {
	onPolicy(t, gate.FCFS, sliced(1), func(t *testing.T, n *node) {
		low := n.start(t.Context(), sched.Request{Priority: sched.Low}, func(ctx context.Context, res *sched.Result) error {
			built := make(chan error)
			go func() { built <- computing(20*time.Millisecond)(ctx, res) }()
			assert.ErrorIs(t, search(ctx, 5*time.Millisecond), context.DeadlineExceeded)
			return <-built
		})
		n.requireAll(low, n.start(t.Context(), sched.Request{Priority: sched.High}, computing(50*time.Millisecond)))
	})
}
