package pinot_test

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
	"github.com/tablewire/tablewire/transport/pinot"
)

func TestProtobufClientIsToldThatThePortIsPinots(t *testing.T) {
	databuffertest.CheckLeaks(t)
	scheduler, err := sched.New(sched.HandlerFunc(func(context.Context, *sched.Request, *sched.Result) error { return nil }), sched.Config{})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := &transport.Server{Scheduler: scheduler, Codec: pinot.Codec()}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	client := &transport.Client{Address: listener.Addr().String()}
	defer client.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	const cause = "cannot read a Thrift InstanceRequest"
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			_, err := client.Query(ctx, &sched.Request{Query: "SELECT 1"})
			assert.ErrorContains(t, err, cause)
		})
	}
	callers.Wait()
	for _, err = range client.Stream(ctx, &sched.Request{Query: "SELECT 1"}) {
		require.ErrorIs(t, err, sched.ErrBadRequest)
	}
	assert.ErrorContains(t, err, cause)
}
