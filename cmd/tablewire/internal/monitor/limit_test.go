package monitor

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/test/bufconn"

	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/sched/prommetrics"
)

func TestConnectionPastTheLimitWaitsForAPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, err := gate.New(gate.Config{})
		require.NoError(t, err)
		server, listener := New(g, prommetrics.New(g), nil, nil), bufconn.Listen(1<<10)
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		var conn net.Conn
		for range maxConnections {
			conn, err = listener.Dial()
			require.NoError(t, err)
		}

		began := time.Now()
		time.AfterFunc(time.Second, func() { _ = conn.Close() })
		late, err := listener.Dial()
		require.NoError(t, err)
		assert.Equal(t, time.Second, time.Since(began))
		_, err = io.WriteString(late, "GET /healthz HTTP/1.0\r\n\r\n")
		require.NoError(t, err)
		answer, err := io.ReadAll(late)
		require.NoError(t, err)
		assert.Contains(t, string(answer), "200 OK")
	})
}
