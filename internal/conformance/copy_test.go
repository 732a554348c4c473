package conformance

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

type wrappingListener struct {
	net.Listener
	wrap func(net.Conn) net.Conn
}

func (l wrappingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return l.wrap(conn), nil
}

// A spyConn hides writev, so it is shown each slice that the kernel would get.
type spyConn struct {
	net.Conn
	onWrite func([]byte)
}

func (c spyConn) Write(p []byte) (int, error) {
	c.onWrite(p)
	return c.Conn.Write(p)
}

// A grossAccount adds up every page ever taken, so a copy into other pages shows.
type grossAccount struct{ atomic.Int64 }

func (a *grossAccount) Charge(bytes int64) error { a.Add(bytes); return nil }
func (*grossAccount) Refund(int64)               {}

func TestSocketGetsTheBuildersOwnPages(t *testing.T) {
	checkLeaks(t)
	var taken grossAccount
	built := readyTable(t, databuffer.WithAccount(t.Context(), &taken), 2*rowsPerMiB)
	require.Less(t, taken.Load(), int64(built.Len())*11/10, "the builder wrote its rows once")
	pages := make(map[*byte]bool)
	for segment := range built.BorrowSegments() {
		pages[&segment[0]] = true
	}
	require.Greater(t, len(pages), 100)
	table, err := datatable.Decode(built)
	require.NoError(t, err)
	defer table.Release()

	var mu sync.Mutex
	var fromPages, fromElsewhere, largest int
	listener := wrappingListener{listen(t, ""), func(conn net.Conn) net.Conn {
		return spyConn{conn, func(p []byte) {
			mu.Lock()
			defer mu.Unlock()
			largest = max(largest, len(p))
			if pages[&p[0]] {
				fromPages += len(p)
			} else {
				fromElsewhere += len(p)
			}
		}}
	}}
	srv := serveSockets(t, settings{scheduler: runner(t, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return res.Table(table)
	})}, listener)
	requireRows(t, srv.connect(), fetchWhole, 2*rowsPerMiB)

	mu.Lock()
	defer mu.Unlock()
	assert.Greater(t, fromPages, 2<<20)
	assert.Less(t, fromElsewhere, 200, "only the prefix, header and metadata")
	assert.Equal(t, databuffer.PageSize, largest)
}

// A vectoredConn keeps writev, which bypasses its Write.
type vectoredConn struct {
	*net.TCPConn
	plainWrites *atomic.Int64
}

func (c vectoredConn) Write(p []byte) (int, error) {
	c.plainWrites.Add(1)
	return c.TCPConn.Write(p)
}

func TestTCPUsesWritev(t *testing.T) {
	checkLeaks(t)
	var plainWrites atomic.Int64
	listener := wrappingListener{listen(t, ""), func(conn net.Conn) net.Conn {
		return vectoredConn{conn.(*net.TCPConn), &plainWrites}
	}}
	srv := serveSockets(t, settings{scheduler: runner(t, counting)}, listener)
	requireRows(t, srv.connect(), fetchWhole, 2*rowsPerMiB)
	assert.Zero(t, plainWrites.Load())
}
