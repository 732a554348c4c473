package conformance

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/metadata"

	"github.com/tablewire/tablewire/sched"
)

func withToken(token string) *sched.Request {
	req := rows(1)
	req.Options = map[string]string{"authorization": "Bearer " + token}
	return req
}

func TestIdentityReachesTheHandlerAndRefusalsAreReported(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		seen, refusals := make(chan sched.Request, 1), make(chan error, 1)
		c := start(t, settings{
			scheduler: runner(t, func(ctx context.Context, req *sched.Request, res *sched.Result) error {
				seen <- *req
				return counting(ctx, req, res)
			}),
			intake: sched.Intake{
				Authenticate: func(_ context.Context, _ sched.Peer, token string) (sched.Identity, error) {
					if token == "panic" {
						panic(token)
					} else if token != "good" {
						return sched.Identity{}, errors.New("unknown token")
					}
					return sched.Identity{Name: "ada", Group: "acme", MaxPriority: new(sched.Normal)}, nil
				},
				Check: func(_ context.Context, _ sched.Peer, req *sched.Request) error {
					req.Workload = req.Identity.Name
					return nil
				},
				OnRefusal: func(r sched.Report) { refusals <- r.Err },
			},
		}).connect()

		req := withToken("good")
		req.Group, req.Priority = "another", sched.High
		require.NoError(t, await(t, inBackground(t.Context(), c, fetch, req)))
		got := await(t, seen)
		assert.Equal(t, []string{"ada", "ada", "acme"}, []string{got.Identity.Name, got.Workload, got.Group})
		assert.Equal(t, sched.Normal, got.Priority)
		assert.Empty(t, got.Options)

		malformed := withToken("good")
		malformed.Options["priority"] = "urgent"
		for req, want := range map[*sched.Request]error{
			rows(1): sched.ErrDenied, withToken("bad"): sched.ErrDenied, withToken("panic"): sched.ErrInternal, malformed: sched.ErrBadRequest,
		} {
			_, err := fetch(t.Context(), c, req)
			require.ErrorIs(t, err, want)
			require.ErrorIs(t, await(t, refusals), want)
		}
		assert.Empty(t, seen)
	})
}

func TestTokenMayBeAGRPCHeader(t *testing.T) {
	over(t, []string{"grpc"}, func(t *testing.T, start starter) {
		tokens := make(chan string, 1)
		c := start(t, settings{scheduler: runner(t, counting), intake: sched.Intake{
			Authenticate: func(_ context.Context, _ sched.Peer, token string) (sched.Identity, error) {
				tokens <- token
				return sched.Identity{}, nil
			},
		}}).connect()
		_, err := fetchWhole(metadata.AppendToOutgoingContext(t.Context(), "authorization", "bearer secret"), c, rows(1))
		require.NoError(t, err)
		assert.Equal(t, "secret", await(t, tokens))
	})
}

// slowLookups blocks on the token "slow", whatever its context says, until it is opened.
type slowLookups struct {
	open    chan struct{}
	blocked atomic.Int64
}

func (s *slowLookups) authenticate(_ context.Context, _ sched.Peer, token string) (sched.Identity, error) {
	if token == "slow" {
		s.blocked.Add(1)
		<-s.open
	}
	return sched.Identity{}, nil
}

func (s *slowLookups) await(t *testing.T, count int64) {
	eventually(t, fmt.Sprint(count, " lookups are blocked"), func() bool { return s.blocked.Load() == count })
}

func TestSlowLookupsHoldUpNeitherTheirConnectionNorOthers(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		lookups := &slowLookups{open: make(chan struct{})}
		srv := start(t, settings{scheduler: runner(t, counting), intake: sched.Intake{
			Authenticate: lookups.authenticate, MaxAuthentications: 4, AuthenticationTimeout: patience,
		}})
		c := srv.connect()
		slow := []<-chan error{inBackground(t.Context(), c, fetchWhole, withToken("slow"))}
		lookups.await(t, 1)
		requireRows(t, c, fetchWhole, 1)

		for range 5 {
			slow = append(slow, inBackground(t.Context(), c, fetchWhole, withToken("slow")))
		}
		if has(t, connections) {
			lookups.await(t, 2)
			requireRows(t, srv.connect(), fetchWhole, 1)
			assert.EqualValues(t, 2, lookups.blocked.Load(), "a connection has half")
		} else {
			lookups.await(t, 4)
		}
		close(lookups.open)
		for _, done := range slow {
			require.NoError(t, await(t, done))
		}
	})
}

func TestLookupsAreBoundedInNumberAndTime(t *testing.T) {
	together(t, func(t *testing.T, start starter) {
		lookups := &slowLookups{open: make(chan struct{})}
		defer close(lookups.open)
		c := start(t, settings{scheduler: runner(t, counting), intake: sched.Intake{
			Authenticate: lookups.authenticate, MaxAuthentications: 1, AuthenticationTimeout: time.Second,
		}}).connect()
		var all []<-chan error
		for range 100 {
			all = append(all, inBackground(t.Context(), c, fetchWhole, withToken("slow")))
		}
		var errs error
		for _, done := range all {
			err := await(t, done)
			require.ErrorIs(t, err, sched.ErrOverloaded)
			errs = errors.Join(errs, err)
		}
		assert.ErrorContains(t, errs, "32 requests are waiting to be authenticated")
		assert.ErrorContains(t, errs, "authentication took longer than 1s")
		assert.EqualValues(t, 1, lookups.blocked.Load())
	})
}

func TestShutdownAndCancelEndAWaitForALookup(t *testing.T) {
	together(t, func(t *testing.T, start starter) {
		lookups, refusals := &slowLookups{open: make(chan struct{})}, make(chan error, 2)
		defer close(lookups.open)
		srv := start(t, settings{scheduler: runner(t, counting), intake: sched.Intake{
			Authenticate: lookups.authenticate, AuthenticationTimeout: time.Hour, OnRefusal: func(r sched.Report) { refusals <- r.Err },
		}})
		c := srv.connect()
		ctx, cancel := context.WithCancel(t.Context())
		cancelled, waiting := inBackground(ctx, c, fetchWhole, withToken("slow")), inBackground(t.Context(), c, fetchWhole, withToken("slow"))
		lookups.await(t, 2)
		cancel()
		require.ErrorIs(t, await(t, cancelled), context.Canceled)
		require.ErrorIs(t, await(t, refusals), context.Canceled)

		stopped := shutDown(t, srv)
		require.ErrorIs(t, await(t, waiting), sched.ErrClosed)
		require.NoError(t, await(t, stopped))
	})
}
