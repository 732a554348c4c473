package conformance

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// fallingBack tries second when first refuses.
func fallingBack(first, second sched.Scheduler) schedulerFunc {
	return func(ctx context.Context, req *sched.Request) *sched.Future {
		future := new(sched.Future)
		first.SubmitResponse(ctx, req).Then(func(table *databuffer.Buffer, err error) {
			if errors.Is(err, sched.ErrRejected) {
				second.SubmitResponse(ctx, req).Then(future.Settle)
			} else {
				future.Settle(table, err)
			}
		})
		return future
	}
}

func TestShutdownTreatsASecondAttemptAsItWouldTheFirst(t *testing.T) {
	together(t, func(t *testing.T, start starter) {
		began, proceed := make(chan struct{}), make(chan struct{})
		disabled := limitedRunner(t, gate.Limits{Pools: map[string]gate.Pool{gate.DefaultPool: {MaxRunning: new(0)}}}, counting)
		spare := limitedRunner(t, gate.Limits{Permits: 1}, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			close(began)
			<-proceed
			return counting(ctx, req, res)
		})
		srv := start(t, settings{scheduler: fallingBack(disabled, spare)})
		c := srv.connect()
		running := inBackground(t.Context(), c, fetchWhole, rows(3))
		await(t, began)
		waiting := inBackground(t.Context(), c, fetchWhole, rows(3))
		eventually(t, "the second request waits", func() bool { return len(spare.Gate().Requests()) == 2 })

		stopped := shutDown(t, srv)
		require.ErrorIs(t, await(t, waiting), sched.ErrClosed)
		close(proceed)
		require.NoError(t, await(t, running))
		require.NoError(t, await(t, stopped))
	})
}

func TestHandlersOwnRequestIsNotAnAttemptAtItsCall(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		inner, reports := observedRunner(t, counting)
		outer := runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			table, err := inner.Process(ctx, rows(1))
			table.Release()
			if err != nil || (<-reports).Served {
				return errors.Join(err, errors.New("the inner request was taken for the client's"))
			}
			return counting(ctx, req, res)
		})
		requireRows(t, start(t, settings{scheduler: outer}).connect(), fetchWhole, 2)
	})
}
