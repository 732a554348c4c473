//go:build unix

package endpoint_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/endpoint"
	"github.com/tablewire/tablewire/cmd/tablewire/internal/synthetic"
)

func start(t *testing.T, transport, address string) (*endpoint.Node, error) {
	return endpoint.Start(t.Context(), synthetic.Handler{}, endpoint.Config{Addresses: map[string]string{transport: address}})
}

func TestOnlyAnAbandonedSocketIsReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	other, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	require.NoError(t, err)
	other.SetUnlinkOnClose(false)
	_, err = start(t, "unix", path)
	require.ErrorContains(t, err, "address already in use")

	require.NoError(t, other.Close())
	node, err := start(t, "unix", path)
	require.NoError(t, err)
	node.Close()

	require.NoError(t, os.WriteFile(path, nil, 0o600))
	_, err = start(t, "unix", path)
	assert.ErrorContains(t, err, "is not a socket")
	assert.FileExists(t, path)
}

func TestSilentPeerDoesNotHoldUpGRPCShutdown(t *testing.T) {
	node, err := start(t, "grpc", "127.0.0.1:0")
	require.NoError(t, err)
	defer node.Close()
	conn, err := net.Dial("tcp", node.URLs()[0].Address)
	require.NoError(t, err)
	defer conn.Close()
	_, err = conn.Read(make([]byte, 1)) // the server's settings: the handshake has begun
	require.NoError(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	assert.NoError(t, node.Shutdown(ctx))
}
