package cli_test

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

func TestQuerySendsItsFlags(t *testing.T) {
	seen := make(chan sched.Request, 1)
	runner, err := sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, _ *sched.Result) error {
		seen <- *req
		return nil
	}), sched.Config{})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server := &transport.Server{Scheduler: runner, Intake: sched.Intake{DefaultPriority: sched.Low}}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	query := func(args ...string) outcome {
		return run(t, append([]string{"query", "tcp://" + listener.Addr().String(), "x"}, args...)...)
	}
	tokenFile := func(content string) string {
		path := filepath.Join(t.TempDir(), "token")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return "--token-file=" + path
	}

	t.Setenv("TABLEWIRE_TOKEN", "one")
	query().succeeds()
	req := <-seen
	assert.Equal(t, sched.Low, req.Priority)
	assert.Equal(t, "Bearer one", req.Options["authorization"])

	query("--priority=normal", "--option=a=b=c,d", "--memory-estimate=8MiB", tokenFile("\ufefftwo\r\n\r\n")).succeeds()
	req = <-seen
	assert.Equal(t, sched.Normal, req.Priority)
	assert.EqualValues(t, 8<<20, req.MemoryEstimate)
	assert.Equal(t, map[string]string{"a": "b=c,d", "authorization": "Bearer two"}, req.Options)

	query("--option=a").fails(2, "KEY=VALUE")
	query("--option=cancel=true").fails(2, "the client's own")
	query(tokenFile("\n")).fails(1, "holds no token")
	query(tokenFile("one\ntwo\n")).fails(1, "one token and nothing else")
}

func TestQueryPassesOverServersThatAreDown(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	urls, down := serve(t, "--synthetic"), listener.Addr().String()
	require.NoError(t, listener.Close())
	for _, url := range append(urls, urls...) {
		assert.Contains(t, run(t, "query", "tcp://"+down+",grpc://"+down, url, "numeric 3").succeeds(), "(3 rows)")
	}
}
