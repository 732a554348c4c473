package cli_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/cli"
	"github.com/tablewire/tablewire/cmd/tablewire/internal/endpoint"
	"github.com/tablewire/tablewire/cmd/tablewire/internal/synthetic"
	"github.com/tablewire/tablewire/sched/gate"
)

func configFile(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "limits.yaml")
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

func TestBadConfigStopsTheStart(t *testing.T) {
	start := func(file string) outcome {
		return run(t, "serve", "--synthetic", "--tcp", "127.0.0.1:0", "--config", file)
	}
	start(configFile(t, "\npermits: 0")).fails(1, `limits.yaml: line 2: permits: "0": want`)
	start(configFile(t, `"\e[2J\n": 1`)).fails(1, `line 1: \x1b[2J\n: unknown key`)
	start(filepath.Join(t.TempDir(), "absent.yaml")).fails(1, "absent.yaml: ")
}

func TestServeAppliesItsLimits(t *testing.T) {
	file := configFile(t, "pools: {off: {max_running: 0}, small: {max_memory: 256KiB}}")
	urls := serve(t, "--synthetic", "--memory", "64MiB", "--config", file)
	assert.EqualValues(t, 192<<20, debug.SetMemoryLimit(-1))
	eachWay(t, urls, func(_ *testing.T, query func(...string) outcome) {
		query("numeric 1", "--pool", "small").succeeds()
		query("numeric 1", "--pool", "batch").fails(1, `tablewire: rejected: there is no pool "batch" (code 245)`)
		query("numeric 1", "--pool", "off").fails(1, `pool "off" is disabled`)
		query("numeric 100000", "--pool", "small").fails(1, `resource_limit: pool "small"`)
	})
}

func TestTheLeastMemoryRunsAQuery(t *testing.T) {
	file := configFile(t, "pools: {default: {max_memory: 128KiB, max_request_memory: 128KiB}}")
	eachWay(t, serve(t, "--synthetic", "--memory", "1MiB", "--config", file), func(t *testing.T, query func(...string) outcome) {
		assert.Contains(t, query("mixed 10", "--priority", "low").succeeds(), "(10 rows)")
	})
}

func TestQueryFlagsReachTheGate(t *testing.T) {
	node, err := endpoint.Start(t.Context(), synthetic.Handler{}, endpoint.Config{
		Addresses: map[string]string{"tcp": "127.0.0.1:0", "grpc": "127.0.0.1:0"},
		Gate: gate.Config{Limits: gate.Limits{Permits: 1, Pools: map[string]gate.Pool{
			"batch": {}, "full": {MaxQueued: new(0)}, "hasty": {QueueTimeout: new(time.Millisecond)},
		}}},
	})
	require.NoError(t, err)
	g := node.Gate()
	for _, url := range node.URLs() {
		ctx, cancel := context.WithCancel(t.Context())
		var holder sync.WaitGroup
		holder.Go(func() {
			cli.Run(ctx, []string{"query", url.String(), "sleep 1h", "--pool=batch", "--group=acme", "--priority=low"}, nil, io.Discard, io.Discard)
		})
		require.Eventually(t, func() bool { return len(g.Requests()) == 1 }, time.Minute, time.Millisecond)
		held := g.Requests()[0]
		assert.Equal(t, "batch acme low", held.Pool+" "+held.Group+" "+held.Priority.String())
		run(t, "query", url.String(), "numeric 1", "--pool=full").fails(1, `overloaded: pool "full" has 0 waiting, limit 0 (code 211)`)
		run(t, "query", url.String(), "numeric 1", "--pool=hasty").fails(1, "queue_timeout: 1 of 1 permits are held")
		cancel()
		holder.Wait()
		require.Eventually(t, func() bool { return len(g.Requests()) == 0 }, time.Minute, time.Millisecond)
	}
	node.Close()
	assert.True(t, g.Stats().Closed)
}

func TestListenersShareTheRequestMemory(t *testing.T) {
	urls := serve(t, "--synthetic", "--request-memory", "1MiB")
	padding := strings.Repeat(" ", 500<<10)
	ctx, cancel := context.WithCancel(t.Context())
	statuses := make(chan int, len(urls))
	var messages [2]strings.Builder
	for i, url := range urls {
		go func() {
			statuses <- cli.Run(ctx, []string{"query", url, "sleep 20s" + padding}, nil, io.Discard, &messages[i])
		}()
	}
	assert.Equal(t, 1, <-statuses)
	cancel()
	<-statuses
	assert.Contains(t, messages[0].String()+messages[1].String(), "a limit of 1048576")
}
