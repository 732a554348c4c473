package transport_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

// The gate learns of a cancellation in one way if the request has a timeout, and in another if not.
func TestACancelledRequestLeavesTheQueueBeforeItsTurn(t *testing.T) {
	for _, timeout := range []time.Duration{0, time.Hour} {
		t.Run(timeout.String(), func(t *testing.T) {
			g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: 1}})
			require.NoError(t, err)
			held, err := g.Acquire(t.Context(), gate.Request{})
			require.NoError(t, err)
			defer held.Release()
			runner, err := sched.New(sched.HandlerFunc(func(context.Context, *sched.Request, *sched.Result) error { return nil }), sched.Config{Gate: g})
			require.NoError(t, err)
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(t, err)
			server, client := &transport.Server{Scheduler: runner}, &transport.Client{Address: listener.Addr().String()}
			defer server.Close()
			defer client.Close()
			go func() { _ = server.Serve(listener) }()

			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() { _, _ = client.Query(ctx, &sched.Request{Timeout: timeout}) }()
			hasRequests := func(n int) func() bool { return func() bool { return len(g.Requests()) == n } }
			require.Eventually(t, hasRequests(2), 5*time.Second, time.Millisecond)
			cancel()
			assert.Eventually(t, hasRequests(1), 5*time.Second, time.Millisecond)
		})
	}
}
