package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
)

// A Queue is a waiting room whose workers pull their work. The workers that are
// receiving take the place of permits; priorities, pools, memory and the policy
// apply as in a [Gate]. A general worker serves any group, and a pinned one
// serves its [Group]. It is safe for concurrent use.
//
// Callbacks, yielding, time slices and [Config.Off] do not apply. Unless Permits or
// Workers.Count is set, the [Workers] limits follow the most workers that the queue has had
// in the last minute, and do not stop work that has an idle pinned worker.
type Queue[T any] struct {
	gate      *Gate
	receivers *receivers
	dropped   func(T, error)
}

// NewQueue returns a queue. Work that was published and will reach no worker,
// such as after a timeout, a new epoch or Close, is given to dropped. A panic
// in dropped is logged to [slog.Default], and the queue goes on.
func NewQueue[T any](config Config, dropped func(work T, err error)) (*Queue[T], error) {
	if dropped == nil {
		return nil, errors.New("gate: a Queue needs a function for dropped work")
	}
	if config.Off {
		return nil, errors.New("gate: a Queue cannot be switched off, since its work must wait for a worker")
	}
	rs := &receivers{pins: map[string]*pin{}}
	g, err := newGate(config, runtime.GOMAXPROCS(0), func(g *Gate) executor {
		rs.wakeups, rs.limits = &g.wakeups, &g.limits
		return rs
	})
	if err != nil {
		return nil, err
	}
	g.joinCluster()
	return &Queue[T]{g, rs, dropped}, nil
}

// An Assignment is work that one worker, and no other, has received. The worker
// must release the ticket or call Requeue.
type Assignment[T any] struct {
	Work   T
	Ticket Ticket
	// Context is the one that the work was published with.
	Context context.Context
	// Epoch is the one that the work belongs to.
	Epoch uint64

	item *item[T]
}

// An item is published work.
type item[T any] struct {
	queue   *Queue[T]
	ctx     context.Context
	req     Request
	work    T
	ticket  Ticket
	unwatch func() bool
}

// Publish queues work and never waits. If it returns nil, the work goes to one
// worker or to the queue's dropped function. Ending ctx drops it, unless it has been received.
func (q *Queue[T]) Publish(ctx context.Context, req Request, work T) error {
	req.Callback = false // there is no reserve of workers
	return (&item[T]{queue: q, ctx: ctx, req: req, work: work}).publish(Ticket{})
}

// Requeue releases the ticket and puts the work at the back of its group, even
// if the queue is full. On an error, such as [ErrStaleEpoch] or that of the
// context it was published with, the ticket is released and the work is still the caller's.
func (a Assignment[T]) Requeue() error {
	if a.item == nil {
		return errReleased
	}
	return (&item[T]{queue: a.item.queue, ctx: a.item.ctx, req: a.item.req, work: a.Work}).publish(a.Ticket)
}

// publish queues the item. For a Requeue, previous is the ticket to release in the same
// step. Otherwise it is the zero Ticket.
func (it *item[T]) publish(previous Ticket) error {
	if err := it.arrive(previous, it.ctx.Done(), it.ctx.Err()); err != nil {
		return err
	}
	it.ticket.watch(it.ctx, &it.unwatch)
	return nil
}

func (it *item[T]) arrive(previous Ticket, done <-chan struct{}, cancelled error) error {
	g, again := it.queue.gate, previous != Ticket{}
	g.mu.Lock()
	defer g.unlock()
	if again {
		if !previous.begun() {
			return errReleased
		}
		g.finish(previous.entry)
		defer g.conclude(previous.entry) // last, so that Wait sees no gap between the two
	}
	if cancelled != nil {
		g.counters.cancelled++
		return cancelled
	}
	it.req.Epoch = cmp.Or(it.req.Epoch, g.epoch)
	e, err := g.arrive(&it.req, arrivalOptions{unbounded: again, waiter: it, done: done})
	if err != nil {
		return err
	}
	it.ticket, e.hasTask = e.ticket(), e.stage == waiting
	return nil
}

// wake is called only for work that is dropped.
func (it *item[T]) wake(err error) {
	go func() {
		defer it.ticket.update(func(g *Gate, e *entry) {
			e.hasTask = false
			g.conclude(e)
		})
		it.stopWatching()
		if errors.Is(err, errAbandoned) {
			err = it.ctx.Err()
		}
		guard(func() error { it.queue.dropped(it.work, err); return nil }, logDroppedPanic)
	}()
}

// logDroppedPanic only logs, since the work has failed already and nobody waits for it.
func logDroppedPanic(err error) {
	if p, ok := errors.AsType[*PanicError](err); ok && p.Value != nil {
		slog.Error("tablewire: panic in a queue's function for dropped work", "panic", fmt.Sprint(p.Value), "stack", string(p.Stack))
	}
}

func (it *item[T]) stopWatching() {
	if it.unwatch != nil {
		it.unwatch()
	}
}

// Receive waits for work of any group. Work that was handed over is returned
// even if ctx has just ended, so an error means that nothing was consumed.
func (q *Queue[T]) Receive(ctx context.Context) (Assignment[T], error) {
	a, _, err := q.receive(ctx, nil)
	return a, err
}

func (q *Queue[T]) receive(ctx context.Context, only *Group[T]) (a Assignment[T], ok bool, err error) {
	if err := ctx.Err(); err != nil {
		return a, false, err
	}
	g, w := q.gate, &receiver{woken: make(signal, 1)}
	g.mu.Lock()
	switch {
	case g.closed:
		w.woken <- closedError()
	case only == nil:
		q.park(w)
	case only.epoch != g.epoch:
		w.woken <- refusal(ErrStaleEpoch, g.epochReason(only.epoch))
	default:
		w.pin = q.receivers.pinOf(only.name)
		q.park(w)
	}
	g.unlock()

	select {
	case err = <-w.woken:
	case <-ctx.Done():
		cause := ctx.Err()
		g.mu.Lock()
		if w.inLine.Listed() {
			q.receivers.unpark(w, cause)
		}
		g.unlock()
		err = <-w.woken
	}
	it, ok := w.work.(*item[T])
	if !ok {
		return a, false, err
	}
	it.stopWatching()
	return Assignment[T]{Work: it.work, Ticket: w.ticket, Context: it.ctx, Epoch: it.req.Epoch, item: it}, true, nil
}

// park has r wait for work. One more worker may raise the worker limits, or lift them for its group.
func (q *Queue[T]) park(r *receiver) {
	g := q.gate
	q.receivers.park(r)
	if q.receivers.updatePeak(g.clock.now()) {
		g.limits.pullWorkers = q.receivers.peak
		g.sizeWorkers()
	}
	if r.pin == nil {
		return
	}
	for p := range g.waitQueue.pools.All() {
		for band := range bands {
			if l := p.lanes[laneKey{band, r.pin.group}]; l != nil {
				g.waitQueue.reindex(l)
			}
		}
	}
}

// A Group is a handle on one group of a [Queue], for the epoch in which it was
// made. In a later one, its methods return [ErrStaleEpoch].
type Group[T any] struct {
	queue *Queue[T]
	name  string
	epoch uint64
}

// Group returns a handle on the named group, whether or not it has any work yet.
func (q *Queue[T]) Group(name string) Group[T] { return Group[T]{q, name, q.Epoch()} }

// Publish is [Queue.Publish] with the request's Group and Epoch set to the handle's.
func (gr Group[T]) Publish(ctx context.Context, req Request, work T) error {
	req.Group, req.Epoch = gr.name, gr.epoch
	return gr.queue.Publish(ctx, req, work)
}

// Receive is [Queue.Receive] for this group's work alone. If a new epoch begins
// while it waits, ok is false and there is no error: ask again, with a new handle.
func (gr Group[T]) Receive(ctx context.Context) (a Assignment[T], ok bool, err error) {
	return gr.queue.receive(ctx, &gr)
}

// Close is [Gate.Close]. Workers that are receiving get [ErrClosed] too.
func (q *Queue[T]) Close() { q.gate.Close() }

// Wait is [Gate.Wait]. It also waits for the calls of dropped, which therefore must not call it.
func (q *Queue[T]) Wait(ctx context.Context) error { return q.gate.Wait(ctx) }

// Epoch is [Gate.Epoch].
func (q *Queue[T]) Epoch() uint64 { return q.gate.Epoch() }

// SetEpoch is [Gate.SetEpoch].
func (q *Queue[T]) SetEpoch(epoch uint64) error { return q.gate.SetEpoch(epoch) }

// SetLimits is [Gate.SetLimits].
func (q *Queue[T]) SetLimits(limits Limits) error { return q.gate.SetLimits(limits) }

// Stats is [Gate.Stats].
func (q *Queue[T]) Stats() Stats { return q.gate.Stats() }

// Requests is [Gate.Requests].
func (q *Queue[T]) Requests() []RequestInfo { return q.gate.Requests() }
