package gnetserver_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
	"github.com/tablewire/tablewire/transport/gnetserver"
)

// spareDescriptors counts the process's descriptors that name the same socket as another.
func spareDescriptors() (spare int) {
	paths, _ := filepath.Glob("/proc/self/fd/*") // the pattern is well formed
	seen := map[string]bool{}
	for _, path := range paths {
		if target, err := os.Readlink(path); err == nil && strings.HasPrefix(target, "socket:") {
			if seen[target] {
				spare++
			}
			seen[target] = true
		}
	}
	return spare
}

func TestQuietConnectionReturnsToOneDescriptor(t *testing.T) {
	inherited := spareDescriptors()
	s, err := sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, res *sched.Result) error {
		time.Sleep(350 * time.Millisecond) // several looks for rest, none of which may find it
		rows := res.Rows(datatable.Schema{{Type: datatable.TypeString}, {Type: datatable.TypeInt}})
		rows.String(req.Query)
		rows.Int(int32(spareDescriptors() - inherited))
		return rows.EndRow()
	}), sched.Config{})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := &gnetserver.Server{Scheduler: s, Intake: sched.Intake{Check: func(_ context.Context, peer sched.Peer, req *sched.Request) error {
		req.Query = peer.Addr.String()
		return nil
	}}}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	client := &transport.Client{Address: listener.Addr().String()}
	defer client.Close()

	askThenRest := func() (peer string) {
		table, err := client.Query(t.Context(), &sched.Request{})
		defer table.Release()
		require.NoError(t, err)
		peers, err := datatable.Read[string](table, 0)
		require.NoError(t, err)
		spare, err := datatable.Read[int32](table, 1)
		require.NoError(t, err)
		require.EqualValues(t, 1, spare.At(0), "second descriptors while a request runs")
		require.Eventually(t, func() bool { return spareDescriptors() == inherited }, 10*time.Second, 10*time.Millisecond)
		return peers.At(0)
	}
	first := askThenRest()
	require.Equal(t, first, askThenRest(), "the same connection answers after its rest")
}
