//nolint:staticcheck // these tests are of the deprecated API
package conformance

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/compat"
	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

type submitOnly func(context.Context, *sched.Request) *compat.Future

func (f submitOnly) Submit(ctx context.Context, req *sched.Request) *compat.Future {
	return f(ctx, req)
}

type onBase struct {
	compat.Base
	submitOnly
}

func submitting(data []byte) onBase {
	return onBase{submitOnly: func(context.Context, *sched.Request) *compat.Future {
		future := new(compat.Future)
		future.Settle(data, nil)
		return future
	}}
}

// A measuring scheduler overrides Submit to note the size of each result.
type measuring struct {
	*sched.Runner
	calls, size atomic.Int64
}

func (m *measuring) Submit(ctx context.Context, req *sched.Request) *compat.Future {
	m.calls.Add(1)
	future := new(compat.Future)
	m.Runner.Submit(ctx, req).Then(func(table []byte, err error) {
		m.size.Store(int64(len(table)))
		future.Settle(table, err)
	})
	return future
}

func TestSubmitOnlySchedulersServe(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		r := runner(t, counting)
		legacy := submitOnly(func(ctx context.Context, req *sched.Request) *compat.Future {
			run, future := compat.NewTask(ctx, r, req)
			go run()
			return future
		})
		adapted, err := compat.New(legacy)
		require.NoError(t, err)
		for _, scheduler := range []sched.Scheduler{adapted, onBase{submitOnly: legacy}} {
			c := start(t, settings{scheduler: scheduler}).connect()
			requireRows(t, c, fetch, 0)
			requireRows(t, c, fetch, 2*rowsPerMiB)
			_, err := fetch(t.Context(), c, &sched.Request{Query: "many"})
			assert.ErrorContains(t, err, "invalid syntax")
		}
	})
}

func TestOverriddenSubmitGetsTheWholeResult(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		m := &measuring{Runner: runner(t, counting)}
		requireRows(t, start(t, settings{scheduler: m}).connect(), fetch, 3*rowsPerMiB)
		assert.EqualValues(t, 1, m.calls.Load())
		assert.Greater(t, m.size.Load(), int64(3<<20))
	})
}

func TestByteSliceRefusalsReachTheClient(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		for want, response := range map[error][]byte{
			sched.ErrClosed:     compat.ShuttingDownResponse(0),
			sched.ErrOverloaded: compat.OutOfCapacityResponse(0),
			sched.ErrDenied:     compat.ErrorResponse(0, sched.ErrDenied),
			sched.ErrInternal:   []byte("not a table"),
		} {
			_, err := fetch(t.Context(), start(t, settings{scheduler: submitting(response)}).connect(), rows(1))
			assert.ErrorIs(t, err, want)
		}
	})
}

func TestSocketGetsTheSchedulersOwnSlice(t *testing.T) {
	for name, fetch := range map[string]fetcher{"whole": fetchWhole, "streamed": fetchStream} {
		t.Run(name, func(t *testing.T) {
			checkLeaks(t)
			data, err := compat.ProcessAndSerialize(t.Context(), runner(t, counting), rows(2*rowsPerMiB))
			require.NoError(t, err)
			segments := make(map[*byte]bool)
			for offset := 0; offset < len(data); offset += databuffer.PageSize {
				segments[&data[offset]] = true
			}

			var fromSlice atomic.Int64
			listener := wrappingListener{listen(t, ""), func(conn net.Conn) net.Conn {
				return spyConn{conn, func(p []byte) {
					if segments[&p[0]] {
						fromSlice.Add(int64(len(p)))
					}
				}}
			}}
			srv := serveSockets(t, settings{scheduler: submitting(data)}, listener)
			requireRows(t, srv.connect(), fetch, 2*rowsPerMiB)
			// The first segment is cut, since the header changes along with the request id.
			assert.Greater(t, fromSlice.Load(), int64(len(data)-2*databuffer.PageSize))
		})
	}
}

func TestServersRefuseASchedulerWithNeitherMethod(t *testing.T) {
	checkLeaks(t)
	empty := &struct{ compat.Base }{}
	listener := listen(t, "")
	defer listener.Close()
	assert.ErrorIs(t, (&transport.Server{Scheduler: empty}).Serve(listener), compat.ErrNoMethod)

	gs := grpc.NewServer(grpcstream.ServerOption())
	defer gs.Stop()
	assert.ErrorIs(t, (&grpcstream.Service{Scheduler: empty}).Register(gs), compat.ErrNoMethod)
}
