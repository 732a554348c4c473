package failover

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/sched"
)

// A sender makes one attempt, and reports whether the caller got any table of it.
type sender func(*member, *sched.Request) (delivered bool, err error)

// do makes attempts until one succeeds or no more may be made.
func (c *Client) do(ctx context.Context, req *sched.Request, send sender) error {
	if c.closing.Load() {
		return ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	c.budget.earn()
	began, next := time.Now(), req
	var tried []*member
	mayHaveRun, waits := false, 0
	for {
		m := c.nodes.take(tried)
		tried = append(tried, m)
		delivered, err := c.attempt(m, next, send)
		if err == nil {
			return nil
		}
		mayHaveRun = mayHaveRun || delivered || !sched.NeverRan(err)
		if mayHaveRun {
			err = fate.MayHaveRun(err)
		}
		if delivered || mayHaveRun && !req.Idempotent || !sched.Retryable(err) || len(tried) >= c.config.MaxAttempts {
			return err
		}

		var wait time.Duration
		fresh := c.nodes.hasFresh(tried)
		if !fresh {
			wait = backoff(c.config.Backoff, waits)
			waits++
		}
		// Moving on from a node that is down or draining costs no retry budget. It adds no
		// load, and a draining node refuses its whole queue at once, which would use the
		// budget up.
		free := fresh && !mayHaveRun && isGone(err)
		if wait >= timeLeft(ctx, req, began) || !free && !c.budget.spend() {
			return err
		}
		if cause := c.pause(ctx, wait); cause != nil {
			return fmt.Errorf("%w, while waiting to retry after: %s", cause, err.Error())
		}
		if req.Timeout > 0 {
			shorter := *req
			shorter.Timeout = max(req.Timeout-time.Since(began), 1)
			next = &shorter
		}
	}
}

func (c *Client) attempt(m *member, req *sched.Request, send sender) (delivered bool, err error) {
	defer func() { c.nodes.giveBack(m, err) }() // the caller's loop may panic
	return send(m, req)
}

func timeLeft(ctx context.Context, req *sched.Request, began time.Time) time.Duration {
	left := time.Duration(math.MaxInt64)
	if deadline, ok := ctx.Deadline(); ok {
		left = time.Until(deadline)
	}
	if req.Timeout > 0 {
		left = min(left, req.Timeout-time.Since(began))
	}
	return left
}

func (c *Client) pause(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return ctx.Err()
	case <-ctx.Done():
		return ctx.Err()
	case <-c.closed:
		return ErrClosed
	}
}

const maxDoublings = 5

// backoff has jitter, so that clients that failed together do not come back together.
func backoff(first time.Duration, earlier int) time.Duration {
	longest := min(first, math.MaxInt64>>maxDoublings) << min(earlier, maxDoublings)
	return longest - rand.N(longest/2+1) //nolint:gosec // jitter is no secret
}

// A budget keeps retries to a share of requests, so that they cannot multiply an overload.
type budget struct {
	mu                 sync.Mutex
	left, burst, ratio float64
}

func (b *budget) earn() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.left = min(b.left+b.ratio, b.burst)
}

func (b *budget) spend() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.left < 1 {
		return false
	}
	b.left--
	return true
}
