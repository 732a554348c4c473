//go:build unix

package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/cli"
)

// asCommand makes the test binary act as tablewire, so that signals reach a real process.
const asCommand = "TABLEWIRE_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

type server struct {
	t        *testing.T
	process  *os.Process
	stderr   io.Closer
	messages *bufio.Scanner
	url      string
}

func startServer(t *testing.T, args ...string) *server {
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, append([]string{"serve", "--synthetic", "--tcp", "127.0.0.1:0"}, args...)...)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	s := &server{t: t, process: cmd.Process, stderr: stderr, messages: bufio.NewScanner(stderr)}
	t.Cleanup(func() {
		assert.NoError(t, s.process.Signal(syscall.SIGTERM))
		assert.False(t, s.messages.Scan(), "a line too many: %s", s.messages.Text())
		assert.NoError(t, cmd.Wait())
	})
	s.url = strings.TrimPrefix(s.nextMessage(), "listening on ")
	return s
}

func (s *server) nextMessage() string {
	require.True(s.t, s.messages.Scan(), "the server ended")
	return s.messages.Text()
}

func (s *server) hangUp() string {
	require.NoError(s.t, s.process.Signal(syscall.SIGHUP))
	return s.nextMessage()
}

func (s *server) serves(pool string) bool {
	return cli.Run(s.t.Context(), []string{"query", s.url, "numeric 1", "--pool", pool}, nil, io.Discard, io.Discard) == 0
}

func TestHangUpReloadsTheLimits(t *testing.T) {
	file := filepath.Join(t.TempDir(), "limits.yaml")
	write := func(text string) { require.NoError(t, os.WriteFile(file, []byte(text), 0o600)) }
	write("policy: round_robin\npools: {old: {}}")
	s := startServer(t, "--config", file)
	assert.True(t, s.serves("old"))
	assert.False(t, s.serves("new"))

	write("policy: round_robin\npools: {new: {}}")
	assert.Equal(t, "reloaded the limits from "+file, s.hangUp())
	assert.False(t, s.serves("old"))
	assert.True(t, s.serves("new"))

	for text, cause := range map[string]string{
		"pools: {old: {}}\npermits: 0":   `line 2: permits: "0"`,
		"pools: {old: {}}\npolicy: fcfs": "line 2: policy: cannot change from round_robin to fcfs without a restart",
		"pools: {old: {}}":               "policy is no longer set",
		`"a\nb": 1`:                      `line 1: a\nb: unknown key`,
		"":                               "the file is empty",
	} {
		write(text)
		assert.Contains(t, s.hangUp(), "kept the old limits: "+file+": "+cause)
		assert.False(t, s.serves("old"))
		assert.True(t, s.serves("new"))
	}
	require.NoError(t, os.Remove(file))
	assert.Contains(t, s.hangUp(), "no such file")
	assert.True(t, s.serves("new"))
}

func TestServerOutlivesItsLogReader(t *testing.T) {
	file := filepath.Join(t.TempDir(), "limits.yaml")
	require.NoError(t, os.WriteFile(file, []byte("{}"), 0o600))
	s := startServer(t, "--config", file)
	require.NoError(t, s.stderr.Close())
	require.NoError(t, os.WriteFile(file, []byte("pools: {new: {}}"), 0o600))
	require.NoError(t, s.process.Signal(syscall.SIGHUP))
	assert.Eventually(t, func() bool { return s.serves("new") }, 30*time.Second, time.Millisecond)
}

func TestHangUpWithoutAConfigFile(t *testing.T) {
	s := startServer(t)
	assert.Equal(t, "kept the old limits: there is no --config file to reload", s.hangUp())
	assert.True(t, s.serves("default"))
}
