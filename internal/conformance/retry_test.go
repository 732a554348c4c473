package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/failover"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

type submitFunc func(context.Context, *sched.Request) *sched.Future

func (f submitFunc) SubmitResponse(ctx context.Context, req *sched.Request) *sched.Future {
	return f(ctx, req)
}

func runnerOf(t *testing.T, handle sched.HandlerFunc) *sched.Runner {
	runner, err := sched.New(handle, sched.Config{})
	require.NoError(t, err)
	return runner
}

func answerNothing(context.Context, *sched.Request, *sched.Result) error { return nil }

// errorsOf asks twice: for a whole response, and for a stream.
func errorsOf(ctx context.Context, c client, req *sched.Request) (errs [2]error) {
	table, err := c.Query(ctx, req)
	table.Release()
	errs[0] = err
	for _, err := range c.Stream(ctx, req) {
		errs[1] = err
	}
	return errs
}

func nodeOf(t *testing.T, s *server, address, token string, pingInterval time.Duration) failover.Node {
	nodes, err := transport.Nodes([]string{address}, transport.NodeConfig{Network: s.network, TLS: s.clientTLS, Token: token, PingInterval: pingInterval})
	if strings.HasSuffix(t.Name(), "grpc") {
		options := []grpc.DialOption{grpc.WithTransportCredentials(credentialsOf(nil))}
		nodes, err = grpcstream.Nodes([]string{address}, grpcstream.NodeConfig{DialOptions: options, Token: token, PingInterval: pingInterval})
	}
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, nodes[0].Close()) })
	return nodes[0]
}

func TestNeverRanAndRetryableAgreeOnBothSides(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		closed := runnerOf(t, answerNothing)
		closed.Gate().Close()
		backend := start(t, settings{scheduler: closed}).connect()
		gone := start(t, settings{scheduler: closed})
		gone.close()
		returning := func(err error) *sched.Runner {
			return runnerOf(t, func(context.Context, *sched.Request, *sched.Result) error { return err })
		}
		proxying := func(c client) *sched.Runner {
			return runnerOf(t, func(ctx context.Context, _ *sched.Request, _ *sched.Result) error {
				return errorsOf(ctx, c, new(sched.Request))[0]
			})
		}
		for name, tc := range map[string]struct {
			scheduler           sched.Scheduler
			pool                string
			neverRan, retryable bool
		}{
			"the gate is closed":          {closed, "", true, true},
			"an unknown pool":             {returning(nil), "nope", true, false},
			"a handler is overloaded":     {returning(sched.ErrOverloaded), "", false, true},
			"a handler fails":             {returning(errors.New("no")), "", false, false},
			"a handler proxies a refusal": {proxying(backend), "", false, true},
			"a handler's own dial failed": {proxying(gone.connect()), "", false, false},
		} {
			req := &sched.Request{Pool: tc.pool}
			_, local := tc.scheduler.SubmitResponse(t.Context(), req).Wait(t.Context())
			remote := errorsOf(t.Context(), start(t, settings{scheduler: tc.scheduler}).connect(), req)
			for _, err := range append(remote[:], local) {
				require.Error(t, err, name)
				assert.Equal(t, tc.neverRan, sched.NeverRan(err), "%s: %v", name, err)
				assert.Equal(t, tc.retryable, sched.Retryable(err), "%s: %v", name, err)
			}
		}

		first := returning(sched.ErrOverloaded)
		twice := submitFunc(func(ctx context.Context, req *sched.Request) *sched.Future {
			future := new(sched.Future)
			first.SubmitResponse(ctx, req).Then(func(*databuffer.Buffer, error) { closed.SubmitResponse(ctx, req).Then(future.Settle) })
			return future
		})
		for _, err := range errorsOf(t.Context(), start(t, settings{scheduler: twice}).connect(), new(sched.Request)) {
			require.ErrorIs(t, err, sched.ErrClosed)
			assert.False(t, sched.NeverRan(err), "the first attempt began")
		}
		for _, err := range errorsOf(t.Context(), gone.connect(), new(sched.Request)) {
			if has(t, ownClient) {
				assert.True(t, sched.NeverRan(err) && sched.Retryable(err), err)
			}
		}
		for _, err := range errorsOf(t.Context(), backend, &sched.Request{Options: map[string]string{malformedKey(t): "nope"}}) {
			assert.True(t, sched.NeverRan(err) && !sched.Retryable(err), err)
		}
	})
}

func TestErrorsThatShareACodeAllArrive(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		needs(t, notes)
		kinds := []error{sched.ErrStaleEpoch, sched.ErrOverloaded, sched.ErrRejected, databuffer.ErrOverBudget, sched.ErrResourceLimit}
		c := start(t, settings{scheduler: runnerOf(t, func(_ context.Context, req *sched.Request, res *sched.Result) error {
			for _, kind := range kinds {
				res.AddError(fmt.Errorf("%w: %s", kind, req.Query))
			}
			return nil
		})}).connect()
		for _, detail := range []string{"it quotes; denied: this", strings.Repeat("long ", 1000)} {
			for _, err := range errorsOf(t.Context(), c, &sched.Request{Query: detail}) {
				for _, kind := range kinds {
					require.ErrorIs(t, err, kind)
				}
				require.NotErrorIs(t, err, sched.ErrDenied)
			}
		}
	})
}

func TestNodesSendTheirTokenAndKeepPrioritiesApart(t *testing.T) {
	over(t, []string{"tcp", "tls", "gnet", "grpc"}, func(t *testing.T, start starter) {
		var peers sync.Map
		var seen atomic.Int64
		s := start(t, settings{scheduler: runnerOf(t, answerNothing), intake: sched.Intake{
			DefaultPriority: sched.Low,
			Authenticate: func(_ context.Context, _ sched.Peer, token string) (sched.Identity, error) {
				assert.Equal(t, "secret", token)
				return sched.Identity{}, nil
			},
			Check: func(_ context.Context, peer sched.Peer, req *sched.Request) error {
				other, _ := peers.LoadOrStore(peer.Addr.String(), req.Priority)
				assert.Equal(t, other, req.Priority, "two priorities share a connection")
				seen.Store(int64(req.Priority))
				return nil
			},
		}})
		node := nodeOf(t, s, s.address, "secret", 0)
		for req, want := range map[*sched.Request]sched.Priority{
			{}: sched.Low, {SendPriority: true}: sched.Normal, {Priority: sched.High}: sched.High, {Priority: sched.Low}: sched.Low,
			{Options: map[string]string{"priority": "HIGH"}}: sched.High,
		} {
			table, err := node.Query(t.Context(), req)
			require.NoError(t, err)
			table.Release()
			assert.EqualValues(t, want, seen.Load())
		}
	})
}

// silencer relays connections to address. Its function makes those that are open go silent.
func silencer(t *testing.T, address string) (string, func()) {
	listener := listen(t, "")
	var generation atomic.Int64
	var relays sync.WaitGroup
	relay := func(to, from net.Conn, born int64) {
		defer to.Close()
		for buf := make([]byte, 4096); ; {
			n, err := from.Read(buf)
			if err != nil {
				return
			}
			if generation.Load() == born {
				_, _ = to.Write(buf[:n])
			}
		}
	}
	relays.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", address)
			if !assert.NoError(t, err) {
				return
			}
			born := generation.Load()
			relays.Go(func() { relay(far, near, born) })
			relays.Go(func() { relay(near, far, born) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		relays.Wait()
	})
	return listener.Addr().String(), func() { generation.Add(1) }
}

func TestASilentConnectionIsReplacedAndASlowAnswerIsNot(t *testing.T) {
	const interval = 400 * time.Millisecond
	over(t, []string{"tcp", "tls", "grpc"}, func(t *testing.T, start starter) {
		var refusals atomic.Int64
		s := start(t, settings{intake: sched.Intake{OnRefusal: func(sched.Report) { refusals.Add(1) }},
			scheduler: runnerOf(t, func(_ context.Context, req *sched.Request, _ *sched.Result) error {
				if req.Query == "slow" {
					time.Sleep(3 * interval)
				}
				return nil
			})})
		address, silence := silencer(t, s.address)
		node := nodeOf(t, s, address, "", interval)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		require.Equal(t, [2]error{}, errorsOf(ctx, node, &sched.Request{Query: "slow"}))

		silence()
		_, err := node.Query(ctx, new(sched.Request))
		require.ErrorContains(t, err, "did not answer a ping")
		assert.True(t, sched.Retryable(err))
		assert.False(t, sched.NeverRan(err))
		table, err := node.Query(ctx, new(sched.Request))
		require.NoError(t, err)
		table.Release()
		assert.Zero(t, refusals.Load(), "a ping is not a bad request")
	})
}

func TestARequestThatCrossesAShutdownNeverRan(t *testing.T) {
	over(t, []string{"tcp", "tls", "gnet"}, func(t *testing.T, start starter) {
		s := start(t, settings{scheduler: runnerOf(t, answerNothing)})
		front, lost := listen(t, ""), make(chan struct{})
		defer front.Close()
		var losing atomic.Bool
		go func() {
			near, err := front.Accept()
			if !assert.NoError(t, err) {
				return
			}
			defer near.Close()
			far, err := net.Dial("tcp", s.address)
			if !assert.NoError(t, err) {
				return
			}
			defer far.Close()
			go func() {
				defer close(lost)
				for buf := make([]byte, 4096); ; {
					n, err := near.Read(buf)
					if err != nil || losing.Load() {
						return
					}
					_, _ = far.Write(buf[:n])
				}
			}()
			_, _ = io.Copy(struct{ io.Writer }{near}, struct{ io.Reader }{far}) // splice would keep descriptors open
		}()
		node := nodeOf(t, s, front.Addr().String(), "", 0)
		table, err := node.Query(t.Context(), new(sched.Request))
		require.NoError(t, err)
		table.Release()

		losing.Store(true)
		outcome := make(chan error, 1)
		go func() {
			_, err := node.Query(t.Context(), new(sched.Request))
			outcome <- err
		}()
		await(t, lost)
		require.NoError(t, s.shutdown(t.Context()))
		err = await(t, outcome)
		require.ErrorIs(t, err, sched.ErrClosed)
		assert.True(t, sched.NeverRan(err))
	})
}
