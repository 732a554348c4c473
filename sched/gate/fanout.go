package gate

import (
	"context"
	"sync"
	"sync/atomic"
)

// Width returns how many subtasks the request may run at once: its Parts, or as
// many of them as the [Workers] limits allowed when it was granted.
func (t Ticket) Width() int {
	width := 1
	t.update(func(_ *Gate, e *entry) { width = e.width })
	return width
}

// FanOut calls subtask for each part from 0 to parts-1, at most Width at once,
// and waits for them. The first error or [*PanicError] ends the context of the
// others, keeps the rest from starting, and is returned.
func (t Ticket) FanOut(ctx context.Context, parts int, subtask func(ctx context.Context, part int) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var next, completed atomic.Int64
	work := func() error {
		for ctx.Err() == nil {
			part := next.Add(1) - 1
			if part >= int64(parts) {
				break
			}
			if err := subtask(ctx, int(part)); err != nil {
				return err
			}
			completed.Add(1)
		}
		return nil
	}

	// A nested FanOut may find all the width in use. It then runs on one goroutine, in the
	// place of the subtask that is waiting for it.
	counted := t.beginSubtasks(parts)
	var workers sync.WaitGroup
	for range max(1, counted) {
		workers.Go(func() {
			guard(work, func(err error) {
				if err != nil {
					cancel(err)
				}
				if counted > 0 {
					t.update((*Gate).endSubtask)
				}
			})
		})
	}
	workers.Wait()
	if completed.Load() < int64(parts) {
		return context.Cause(ctx)
	}
	return nil
}

func (t Ticket) beginSubtasks(wanted int) (taken int) {
	t.update(func(g *Gate, e *entry) {
		if e.begun() {
			taken = max(0, min(wanted, e.width-e.subtasks))
			e.subtasks += taken
			g.meter(e)
		}
	})
	return taken
}

func (g *Gate) endSubtask(e *entry) {
	if e.begun() {
		e.subtasks--
		g.meter(e)
	}
}
