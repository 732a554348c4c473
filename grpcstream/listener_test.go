package grpcstream_test

import (
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"

	"github.com/tablewire/tablewire/grpcstream"
)

func TestSilentPeerDoesNotHoldUpAStop(t *testing.T) {
	for owner, watch := range map[string]func(net.Listener) net.Listener{
		"Service": new(grpcstream.Service).Listener, "Exporter": new(grpcstream.Exporter).Listener,
	} {
		for method, stop := range map[string]func(*grpc.Server){"Stop": (*grpc.Server).Stop, "GracefulStop": (*grpc.Server).GracefulStop} {
			synctest.Test(t, func(t *testing.T) {
				server, listener := grpc.NewServer(), bufconn.Listen(1<<10)
				go func() { _ = server.Serve(watch(listener)) }()
				conn, err := listener.Dial()
				require.NoError(t, err)
				defer conn.Close()
				synctest.Wait()

				began := time.Now()
				stop(server)
				assert.Zero(t, time.Since(began), "%s, %s", owner, method)
			})
		}
	}
}
