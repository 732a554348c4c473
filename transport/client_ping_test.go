package transport_test

import (
	"context"
	"encoding/binary"
	"math"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

func TestARefusedPingSaysNothingOfTheRunningRequest(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	go func() {
		conn, err := listener.Accept()
		if !assert.NoError(t, err) {
			return
		}
		defer conn.Close()
		skipFrame := func() {
			frame, err := transport.ReadFrame(conn, 1<<10, nil)
			assert.NoError(t, err)
			frame.Release()
		}
		refuse := func(id int64) {
			table := sched.ErrorResponse(id, fate.NeverRan(sched.ErrBadRequest))
			defer table.Release()
			_, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(table.Len())), table.Bytes()...))
			assert.NoError(t, err)
		}
		skipFrame() // the greeting
		refuse(math.MinInt64)
		skipFrame() // the request
		skipFrame() // a ping
		refuse(0)   // as if that had been too slow to arrive
	}()

	nodes, err := transport.Nodes([]string{listener.Addr().String()}, transport.NodeConfig{PingInterval: 500 * time.Millisecond})
	require.NoError(t, err)
	defer nodes[0].Close()
	_, err = nodes[0].Query(t.Context(), &sched.Request{Query: "slow"})
	require.ErrorIs(t, err, sched.ErrBadRequest)
	assert.False(t, sched.NeverRan(err))
}

func TestARequestToAFrozenServerNeverRan(t *testing.T) {
	// The kernel completes connections to a listener that accepts none.
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	query := func(interval, patience time.Duration) error {
		nodes, err := transport.Nodes([]string{listener.Addr().String()}, transport.NodeConfig{PingInterval: interval})
		require.NoError(t, err)
		defer nodes[0].Close()
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		_, err = nodes[0].Query(ctx, new(sched.Request))
		return err
	}

	err = query(time.Minute, 50*time.Millisecond)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.True(t, sched.NeverRan(err))

	err = query(50*time.Millisecond, time.Minute)
	require.ErrorContains(t, err, "within 50ms")
	assert.True(t, sched.NeverRan(err))
	assert.True(t, sched.Retryable(err))
}
