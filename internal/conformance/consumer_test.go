//nolint:staticcheck // some of these tests are of the deprecated API
package conformance

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/compat"
	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched"
)

const doomedID = 13

func strikeDoomed(req *sched.Request) {
	if req.ID == doomedID {
		panic(injectedPanic)
	}
}

// relaying passes on inner's outcome through Then, after calling before.
func relaying(inner sched.Scheduler, before func(*sched.Request)) schedulerFunc {
	return func(ctx context.Context, req *sched.Request) *sched.Future {
		outer := new(sched.Future)
		inner.SubmitResponse(ctx, req).Then(func(table *databuffer.Buffer, err error) {
			before(req)
			outer.Settle(table, err)
		})
		return outer
	}
}

func TestAPanicInThenFailsOneRequest(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		r := runner(t, counting)
		for name, scheduler := range map[string]sched.Scheduler{
			"a Runner's future":  relaying(r, strikeDoomed),
			"a wrapper's future": relaying(relaying(r, func(*sched.Request) {}), strikeDoomed),
			"a task's future": relaying(schedulerFunc(func(ctx context.Context, req *sched.Request) *sched.Future {
				run, future := r.NewTask(ctx, req)
				go run()
				return future
			}), strikeDoomed),
			"a future that is settled already": relaying(schedulerFunc(func(ctx context.Context, req *sched.Request) *sched.Future {
				whole, future := *req, new(sched.Future)
				whole.Sink = nil
				future.Settle(r.Process(ctx, &whole))
				return future
			}), strikeDoomed),
			"a future of bytes": onBase{submitOnly: func(ctx context.Context, req *sched.Request) *compat.Future {
				outer := new(compat.Future)
				r.Submit(ctx, req).Then(func(table []byte, err error) {
					strikeDoomed(req)
					outer.Settle(table, err)
				})
				return outer
			}},
		} {
			c := start(t, settings{scheduler: scheduler}).connect()
			_, err := fetch(t.Context(), c, &sched.Request{ID: doomedID, Query: "40"})
			require.ErrorIs(t, err, sched.ErrInternal, name)
			assert.NotContains(t, err.Error(), injectedPanic)
			requireRows(t, c, fetch, 40)
		}
	})
}

func TestAPanicAfterThenHasAnsweredLosesNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		r := runner(t, counting)
		c := start(t, settings{scheduler: schedulerFunc(func(ctx context.Context, req *sched.Request) *sched.Future {
			outer := new(sched.Future)
			outer.Settle(r.Process(ctx, &sched.Request{Query: req.Query}))
			relayed := new(sched.Future)
			go outer.Then(func(table *databuffer.Buffer, err error) {
				relayed.Settle(table, err)
				panic(injectedPanic)
			})
			return relayed
		})}).connect()
		requireRows(t, c, fetch, 400)
	})
}

func TestAnEmbeddedSchedulerOverridesTheBase(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		scheduler := struct {
			compat.Base
			sched.Scheduler
		}{Scheduler: schedulerFunc(runner(t, counting).SubmitResponse)}
		requireRows(t, start(t, settings{scheduler: scheduler}).connect(), fetch, 40)
	})
}
