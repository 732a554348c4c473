//go:build integration && unix

package restarttest

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/internal/testing/command"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

const patience = 30 * time.Second

var tablewire string // the path of the command

func TestMain(m *testing.M) {
	command.With(func(path string) {
		tablewire = path
		m.Run()
	})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "timed out waiting until %s", what)
	}
}

// A server keeps its addresses from one process to the next.
type server struct {
	t         *testing.T
	addresses map[string]string // by scheme
	cmd       *exec.Cmd
}

func newServer(t *testing.T) *server {
	const free = "127.0.0.1:0"
	s := &server{t: t, addresses: map[string]string{"tcp": free, "grpc": free, "http": free}}
	s.start()
	return s
}

func (s *server) start() {
	// With few permits, a drain finds requests waiting as well as running.
	args := []string{"serve", "--synthetic", "--permits=4"}
	for scheme, address := range s.addresses {
		args = append(args, "--"+scheme+"="+address)
	}
	cmd := exec.Command(tablewire, args...)
	stderr, err := cmd.StderrPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
	})
	lines := bufio.NewScanner(stderr)
	for range len(s.addresses) {
		require.True(s.t, lines.Scan())
		url, ok := strings.CutPrefix(lines.Text(), "listening on ")
		require.True(s.t, ok, lines.Text())
		scheme, address, _ := strings.Cut(url, "://")
		s.addresses[scheme] = address
	}
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	s.cmd = cmd
}

// metric sums the samples whose name and labels match pattern.
func (s *server) metric(pattern string) (sum int64) {
	response, err := http.Get("http://" + s.addresses["http"] + "/metrics")
	require.NoError(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	for _, match := range regexp.MustCompile(`(?m)^tablewire_`+pattern+` (\S+)$`).FindAllSubmatch(text, -1) {
		value, err := strconv.ParseFloat(string(match[1]), 64)
		require.NoError(s.t, err)
		sum += int64(value)
	}
	return sum
}

// stop drains the process, and returns how many requests it ran in its life.
// A request of its own keeps the process alive until that has been read.
func (s *server) stop(idle func() bool) int64 {
	ctx, release := context.WithCancel(s.t.Context())
	defer release()
	holder := &transport.Client{Address: s.addresses["tcp"]}
	defer holder.Close()
	held := make(chan struct{})
	go func() {
		defer close(held)
		_, _ = holder.Query(ctx, &sched.Request{Query: "sleep 1h", Priority: sched.High})
	}()
	eventually(s.t, "the holder runs", func() bool { return s.metric(`gate_wait_seconds_count\{priority="high"\}`) == 1 })

	require.NoError(s.t, s.cmd.Process.Signal(syscall.SIGTERM))
	eventually(s.t, "the load has left", idle)
	runs := s.settledRuns(1)
	release()
	<-held
	require.NoError(s.t, s.cmd.Wait())
	return runs
}

// settledRuns returns the process's own count of the load's requests that ran,
// once all but the given number of requests have ended.
func (s *server) settledRuns(open int64) int64 {
	eventually(s.t, "every request is counted", func() bool {
		return s.metric(`pool_arrived_total\{.*\}`) <= s.metric(`requests_total\{.*\}`)+open
	})
	return s.metric(`requests_total\{outcome="(?:ok|partial|dropped|cancelled)",priority="normal"\}`)
}
