package conformance

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched"
)

// hanging writes its rows, reports that, and then waits to be stopped.
func hanging(began chan<- struct{}, stopped chan<- error) sched.HandlerFunc {
	return func(ctx context.Context, req *sched.Request, res *sched.Result) error {
		err := counting(ctx, req, res)
		began <- struct{}{}
		if err == nil {
			<-ctx.Done()
			err = ctx.Err()
		}
		stopped <- err
		return err
	}
}

func TestHandlerStopsWhenTheClientGoes(t *testing.T) {
	for _, how := range []string{"cancel", "disconnect", "server closed"} {
		t.Run(how, func(t *testing.T) {
			bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
				began, stopped := make(chan struct{}, 1), make(chan error, 1)
				srv := start(t, settings{scheduler: runner(t, hanging(began, stopped))})
				c, hangUp := srv.dial(srv.address, 0)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				result := inBackground(ctx, c, fetch, rows(3*rowsPerMiB))
				await(t, began)

				map[string]func(){"cancel": cancel, "disconnect": hangUp, "server closed": srv.close}[how]()
				assert.ErrorIs(t, await(t, stopped), context.Canceled)
				err := await(t, result)
				require.Error(t, err)
				assert.NotContains(t, err.Error(), "rows for", "a cut stream must be an error, not a shorter result")
			})
		})
	}
}

func TestTimeoutStopsTheHandler(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		began, stopped := make(chan struct{}, 1), make(chan error, 1)
		c := start(t, settings{scheduler: runner(t, hanging(began, stopped))}).connect()
		req := rows(10)
		req.Timeout = 200 * time.Millisecond
		_, err := fetch(t.Context(), c, req)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorContains(t, err, "code 250")
		assert.ErrorIs(t, await(t, stopped), context.DeadlineExceeded)
	})
}

func TestLeavingTheLoopStopsAnEndlessStream(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		stopped := make(chan error, 1)
		c := start(t, settings{scheduler: runner(t, hanging(make(chan struct{}, 1), stopped))}).connect()
		for _, err := range c.Stream(t.Context(), rows(endless)) {
			require.NoError(t, err)
			break
		}
		assert.Error(t, await(t, stopped))
	})
}

func TestCancelAtRandomMomentsLeaksNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		c := start(t, settings{scheduler: runner(t, counting)}).connect()
		random := rand.New(rand.NewPCG(1, 2))
		for range 15 {
			ctx, cancel := context.WithCancel(t.Context())
			timer := time.AfterFunc(time.Duration(random.IntN(12000))*time.Microsecond, cancel)
			if err := await(t, inBackground(ctx, c, fetch, rows(3*rowsPerMiB))); err != nil {
				require.ErrorIs(t, err, context.Canceled)
			}
			timer.Stop()
			cancel()
		}
		requireRows(t, c, fetch, 5)
	})
}
