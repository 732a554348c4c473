package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// waitersPerLookup bounds the requests that wait for the hook, since each has a goroutine.
const waitersPerLookup = 32

// lookups bounds the calls of [sched.Intake.Authenticate].
type lookups struct {
	running chan struct{}
	open    atomic.Int64 // running or waiting
	timeout time.Duration
}

func (l *lookups) configure(intake *sched.Intake) error {
	if intake.MaxAuthentications < 0 || intake.AuthenticationTimeout < 0 {
		return errors.New("tablewire: an intake's limits cannot be negative")
	}
	l.running = make(chan struct{}, cmp.Or(intake.MaxAuthentications, 128))
	l.timeout = cmp.Or(intake.AuthenticationTimeout, 5*time.Second)
	return nil
}

// lookupShare returns the semaphore that keeps one connection to half of the server's lookups.
func (c *Conn) lookupShare(of *lookups) chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lookups == nil {
		c.lookups = make(chan struct{}, max(1, cap(of.running)/2))
	}
	return c.lookups
}

// authenticate returns at once. The request then goes on, or is refused, on another goroutine.
func (c *Call) authenticate(peer sched.Peer) {
	l := &c.server.lookups
	token := wire.TakeToken(&c.Request, peer)
	if limit := int64(cap(l.running)) * waitersPerLookup; l.open.Add(1) > limit {
		l.open.Add(-1)
		c.refuse(fmt.Errorf("%w: %d requests are waiting to be authenticated", sched.ErrOverloaded, limit))
		return
	}

	began := time.Now()
	c.attempts.enter() // so that a drain withdraws it
	timeout, kind := l.timeout, sched.ErrOverloaded
	if own := c.Request.Timeout; 0 < own && own < timeout {
		timeout, kind = own, context.DeadlineExceeded
	}
	ctx, cancel := context.WithTimeoutCause(c.ctx, timeout, fmt.Errorf("%w: authentication took longer than %v", kind, timeout))
	// The client is answered on time, even if the hook ignores its context.
	claim := context.AfterFunc(ctx, func() { c.refuse(context.Cause(ctx)) })
	go func() {
		defer cancel()
		identity, err := c.lookUp(ctx, peer, token)
		l.open.Add(-1)
		if ctx.Err() != nil || !claim() {
			return
		}
		err = cmp.Or(c.attempts.leave(), err)
		if err == nil {
			c.adopt(identity)
			err = cmp.Or(c.check(peer), context.Cause(c.ctx))
		}
		if err != nil {
			c.refuse(err)
			return
		}
		c.submit(time.Since(began))
	}()
	c.withdrawIfDraining()
}

func (c *Call) lookUp(ctx context.Context, peer sched.Peer, token string) (_ sched.Identity, err error) {
	l := &c.server.lookups
	for _, semaphore := range [...]chan struct{}{c.conn.lookupShare(l), l.running} {
		select {
		case semaphore <- struct{}{}:
			defer func() { <-semaphore }()
		case <-ctx.Done():
			return sched.Identity{}, ctx.Err()
		}
	}
	defer c.server.Recover(&err, "Intake.Authenticate")
	identity, err := c.server.intake.Authenticate(ctx, peer, token)
	err = withKind(sched.ErrDenied, err)
	if errors.Is(err, sched.ErrDenied) {
		err = unauthenticated{err}
	}
	return identity, err
}

// An unauthenticated error is a denial by Authenticate, as opposed to Check. Other
// credentials might succeed.
type unauthenticated struct{ error }

func (u unauthenticated) Unwrap() error { return u.error }

// Unauthenticated reports whether [sched.Intake.Authenticate] denied the request.
func Unauthenticated(err error) bool {
	_, ok := errors.AsType[unauthenticated](err)
	return ok
}

func (c *Call) adopt(identity sched.Identity) {
	req := &c.Request
	req.Identity, req.Group = &identity, cmp.Or(identity.Group, req.Group)
	limitPriority(req, identity.MaxPriority)
}
