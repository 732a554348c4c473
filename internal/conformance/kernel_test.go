//go:build linux

package conformance

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"path"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRunningOutOfDescriptorsDoesNotEndTheAcceptLoop(t *testing.T) {
	var normal syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &normal))
	overEach(t, func(t *testing.T, start starter) {
		setLimit := func(n uint64) {
			assert.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: n, Max: normal.Max}))
		}
		defer setLimit(normal.Cur)
		dialed, recovered, failures := make(chan struct{}), make(chan struct{}), 0
		// Descriptors run out just after the first accept, so gnet cannot duplicate that one.
		srv := start(t, settings{scheduler: runner(t, counting), accept: func(listener net.Listener) (net.Conn, error) {
			conn, err := listener.Accept()
			if err == nil && failures == 0 {
				<-dialed
				setLimit(0)
			} else if errors.Is(err, syscall.EMFILE) {
				failures++
				if failures == 3 {
					setLimit(normal.Cur)
					close(recovered)
				}
			}
			return conn, err
		}})
		srv.socket(t)
		close(dialed)
		await(t, recovered)
		requireRows(t, srv.connect(), fetchWhole, 1)
	})
}

// The kernel holds the whole response, and would drop it if a late request met a closed socket.
func TestShutdownWaitsUntilTheKernelHasDelivered(t *testing.T) {
	t.Run("at once", func(t *testing.T) { shutDownWithAnUnreadAnswer(t, 0) })
	t.Run("once the connection is quiet", func(t *testing.T) { shutDownWithAnUnreadAnswer(t, 500*time.Millisecond) })
}

func shutDownWithAnUnreadAnswer(t *testing.T, quiet time.Duration) {
	together(t, func(t *testing.T, start starter) {
		r := runner(t, counting)
		srv := start(t, settings{scheduler: r})
		if srv.network != "tcp" || !slices.Contains(framed, path.Base(t.Name())) {
			t.Skip("only for the TCP protocol on TCP")
		}
		p := srv.raw(t)
		p.send(requestFrame(1, "1000"))
		var length [4]byte
		_, err := io.ReadFull(p, length[:])
		require.NoError(t, err)
		time.Sleep(quiet)
		stopped := shutDown(t, srv)
		time.Sleep(800 * time.Millisecond)
		p.send(requestFrame(2, "1"))
		_, err = io.CopyN(io.Discard, p, int64(binary.BigEndian.Uint32(length[:])))
		require.NoError(t, err)
		require.NoError(t, p.Close())
		assert.NoError(t, await(t, stopped))
	})
}
