package grpcserve

import (
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc/mem"

	"github.com/tablewire/tablewire/internal/serve"
)

type countingPool struct {
	mem.NopBufferPool
	taken, returned atomic.Int64
}

func (p *countingPool) Get(size int) *[]byte {
	p.taken.Add(1)
	return p.NopBufferPool.Get(size)
}

func (p *countingPool) Put(*[]byte) { p.returned.Add(1) }

func TestWatchedSocketHasAUserTimeoutAndIdlesWithoutABuffer(t *testing.T) {
	plain, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	listener := new(Connections).Watch(plain, new(serve.Roster), serve.Limits{WriteTimeout: 7 * time.Second}.WithDefaults())
	defer listener.Close()
	client, err := net.Dial("tcp", plain.Addr().String())
	require.NoError(t, err)
	conn, err := listener.Accept()
	require.NoError(t, err)
	defer conn.Close()

	s := conn.(*socket)
	require.NoError(t, rawOf(s.Conn).Control(func(fd uintptr) {
		milliseconds, err := unix.GetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT)
		assert.NoError(t, err)
		assert.Equal(t, 7000, milliseconds)
	}))

	pool := new(countingPool)
	go func() {
		defer client.Close()
		assert.Eventually(t, func() bool { return pool.returned.Load() > 0 }, 30*time.Second, time.Millisecond, "the buffer is given back while nothing comes")
		_, _ = client.Write([]byte("hello"))
	}()
	buf, n, err := s.ReadOnReady(100, pool)
	require.NoError(t, err)
	assert.Equal(t, "hello", string((*buf)[:n]))
	_, _, err = s.ReadOnReady(100, pool)
	require.ErrorIs(t, err, io.EOF)
	assert.Equal(t, pool.taken.Load()-1, pool.returned.Load())
}
