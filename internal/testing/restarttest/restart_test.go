//go:build integration && unix

package restarttest

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/failover"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// A watched node counts what the client asks of one server.
type watched struct {
	failover.Node
	*server
	open, answered, refused, doubtful atomic.Int64
}

// lastKey holds where a request notes the node that it went to last.
type lastKey struct{}

func (w *watched) begin(ctx context.Context) {
	*ctx.Value(lastKey{}).(**watched) = w
	w.open.Add(1)
}

func (w *watched) end(err error) {
	if err == nil {
		w.answered.Add(1)
	} else {
		w.refused.Add(1)
	}
	if err != nil && !sched.NeverRan(err) {
		w.doubtful.Add(1)
	}
	w.open.Add(-1)
}

func (w *watched) Query(ctx context.Context, req *sched.Request) (*datatable.Table, error) {
	w.begin(ctx)
	table, err := w.Node.Query(ctx, req)
	w.end(err)
	return table, err
}

func (w *watched) Stream(ctx context.Context, req *sched.Request) iter.Seq2[*datatable.Table, error] {
	return func(yield func(*datatable.Table, error) bool) {
		w.begin(ctx)
		var last error
		w.Node.Stream(ctx, req)(func(table *datatable.Table, err error) bool {
			last = err
			return yield(table, err)
		})
		w.end(last)
	}
}

func (w *watched) awaitAnswers(t *testing.T) {
	before := w.answered.Load()
	eventually(t, "the node is in use", func() bool { return w.answered.Load() > before+100 })
}

type failure struct {
	at  *watched
	err error
}

// A load is requests, whole and streamed, none of them marked as safe to repeat.
type load struct {
	nodes     []*watched
	succeeded atomic.Int64
	finish    func()

	mu       sync.Mutex
	failures []failure
}

func startLoad(t *testing.T, scheme string) *load {
	l := new(load)
	var addresses []string
	for range 3 {
		s := newServer(t)
		l.nodes, addresses = append(l.nodes, &watched{server: s}), append(addresses, s.addresses[scheme])
	}
	nodes, err := transport.Nodes(addresses, transport.NodeConfig{})
	if scheme == "grpc" {
		nodes, err = grpcstream.Nodes(addresses, grpcstream.NodeConfig{DialOptions: []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}})
	}
	require.NoError(t, err)
	for i, w := range l.nodes {
		w.Node, nodes[i] = nodes[i], w
	}
	client, err := failover.New(nodes, failover.Config{})
	require.NoError(t, err)

	var done atomic.Bool
	var workers sync.WaitGroup
	for i := range 16 {
		req := &sched.Request{Query: []string{"sleep 2ms", "numeric 10"}[i/2%2]}
		workers.Go(func() {
			for n := 0; n < 100_000 && !done.Load(); n++ {
				l.ask(client, req, i%2 == 0)
			}
		})
	}
	l.finish = sync.OnceFunc(func() {
		done.Store(true)
		workers.Wait()
		assert.NoError(t, client.Close())
	})
	t.Cleanup(l.finish)
	for _, w := range l.nodes {
		w.awaitAnswers(t)
	}
	return l
}

func (l *load) ask(client *failover.Client, req *sched.Request, whole bool) {
	var f failure
	ctx, cancel := context.WithTimeout(context.WithValue(context.Background(), lastKey{}, &f.at), patience)
	defer cancel()
	if whole {
		var table *datatable.Table
		table, f.err = client.Query(ctx, req)
		table.Release()
	} else {
		for _, err := range client.Stream(ctx, req) {
			f.err = err
		}
	}
	if f.err == nil {
		l.succeeded.Add(1)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failures = append(l.failures, f)
}

func overEach(t *testing.T, test func(*testing.T, *load)) {
	for _, scheme := range []string{"tcp", "grpc"} {
		t.Run(scheme, func(t *testing.T) { test(t, startLoad(t, scheme)) })
	}
}

func TestRestartsInTurnFailNoRequest(t *testing.T) {
	overEach(t, func(t *testing.T, l *load) {
		var runs int64
		for range 2 {
			for _, w := range l.nodes {
				refused := w.refused.Load()
				runs += w.stop(func() bool { return w.refused.Load() > refused && w.open.Load() == 0 })
				w.start()
				w.awaitAnswers(t)
			}
		}
		l.finish()
		for _, w := range l.nodes {
			runs += w.settledRuns(0)
		}
		for _, f := range l.failures {
			assert.NoError(t, f.err)
		}
		assert.Equal(t, l.succeeded.Load(), runs, "by the servers' own count, each request ran once")
		t.Logf("%d requests", runs)
	})
}

// Nothing holds these processes for their count, so they exit as early as they can.
func TestQuickRestartsFailNoRequest(t *testing.T) {
	overEach(t, func(t *testing.T, l *load) {
		for i := range 9 {
			w := l.nodes[i%len(l.nodes)]
			require.NoError(t, w.cmd.Process.Signal(syscall.SIGTERM))
			require.NoError(t, w.cmd.Wait())
			w.start()
			w.awaitAnswers(t)
		}
		l.finish()
		for _, f := range l.failures {
			assert.NoError(t, f.err)
		}
		t.Logf("%d requests", l.succeeded.Load())
	})
}

func TestAKillFailsOnlyWhatTheNodeWasSent(t *testing.T) {
	overEach(t, func(t *testing.T, l *load) {
		victim, survivors := l.nodes[0], l.nodes[1:]
		// Frozen first, it is sure to hold requests when it dies.
		require.NoError(t, victim.cmd.Process.Signal(syscall.SIGSTOP))
		eventually(t, "it holds requests", func() bool { return victim.open.Load() >= 4 })
		survivors[0].awaitAnswers(t)
		require.NoError(t, victim.cmd.Process.Kill())
		require.Error(t, victim.cmd.Wait())
		for _, w := range survivors {
			w.awaitAnswers(t)
		}
		answeredBefore := victim.answered.Load()
		victim.start()
		victim.awaitAnswers(t)
		l.finish()

		require.NotEmpty(t, l.failures)
		assert.EqualValues(t, victim.doubtful.Load(), len(l.failures), "what it may have run was sent nowhere else")
		assert.LessOrEqual(t, len(l.failures), 16, "at most one for each caller")
		for _, f := range l.failures {
			assert.Same(t, victim, f.at, f.err)
			assert.False(t, sched.NeverRan(f.err), f.err)
			assert.True(t, sched.Retryable(f.err), f.err)
		}
		// The dead process took its count with it. The others ran what they answered, and no more.
		runs := victim.settledRuns(0) + survivors[0].settledRuns(0) + survivors[1].settledRuns(0)
		assert.Equal(t, l.succeeded.Load()-answeredBefore, runs)
		t.Logf("%d requests, %d failed", l.succeeded.Load(), len(l.failures))
	})
}
