package conformance

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched"
)

func TestRefusalBeforeAuthenticationReportsNoToken(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		reported := make(chan map[string]string, 1)
		c := start(t, settings{scheduler: runner(t, counting), intake: sched.Intake{
			Authenticate: new(slowLookups).authenticate,
			OnRefusal:    func(r sched.Report) { reported <- r.Request.Options },
		}}).connect()
		req := withToken("secret")
		req.Options["priority"], req.Options["other"] = "urgent", "kept"
		_, err := fetchWhole(t.Context(), c, req)
		require.ErrorIs(t, err, sched.ErrBadRequest)
		assert.Equal(t, map[string]string{"other": "kept"}, await(t, reported))
	})
}

func TestAHooksOwnQueryIsNoAttemptAtTheRequest(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		directory := runner(t, counting)
		lookUp := func(ctx context.Context) error {
			table, err := directory.SubmitResponse(ctx, rows(1)).Wait(ctx)
			table.Release()
			return err
		}
		for name, intake := range map[string]sched.Intake{
			"Authenticate": {Authenticate: func(ctx context.Context, _ sched.Peer, _ string) (sched.Identity, error) {
				return sched.Identity{}, lookUp(ctx)
			}},
			"Check": {Check: func(ctx context.Context, _ sched.Peer, _ *sched.Request) error { return lookUp(ctx) }},
		} {
			req := rows(1)
			req.MemoryEstimate = 1 << 60
			_, err := fetchWhole(t.Context(), start(t, settings{scheduler: runner(t, counting), intake: intake}).connect(), req)
			require.ErrorIs(t, err, sched.ErrRejected, name)
			assert.True(t, sched.NeverRan(err), name)
		}
	})
}

func TestARequestsTimeoutCoversItsAuthentication(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		lookups := &slowLookups{open: make(chan struct{})}
		defer close(lookups.open)
		c := start(t, settings{scheduler: runner(t, counting), intake: sched.Intake{Authenticate: lookups.authenticate}}).connect()
		req := withToken("slow")
		req.Timeout = 10 * time.Millisecond
		_, err := fetchWhole(t.Context(), c, req)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.True(t, sched.NeverRan(err))
	})
}
