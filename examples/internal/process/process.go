// Package process runs an example as a program of its own, to measure its memory.
package process

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Server is a running example.
type Server struct {
	Address string
	pid     int
}

// Start builds the package in the working directory, and serves on loopback until the test ends.
func Start(t *testing.T) Server {
	program := filepath.Join(t.TempDir(), "server")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, ".").CombinedOutput()
	require.NoError(t, err, "%s", output)

	command := exec.CommandContext(t.Context(), program, "-listen", "127.0.0.1:0")
	stderr, err := command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // the context has killed it
	logged := bufio.NewReader(stderr)
	line, err := logged.ReadString('\n')
	require.NoError(t, err)
	go func() { _, _ = io.Copy(io.Discard, logged) }()
	_, address, found := strings.Cut(strings.TrimSpace(line), "listening on ")
	require.True(t, found, line)
	return Server{address, command.Process.Pid}
}

// PeakMiB returns the most that the server has had resident. It needs Linux.
func (s Server) PeakMiB(t *testing.T) float64 {
	// The figure from wait4 would include what this process had when it forked.
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid))
	require.NoError(t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(peak, &kib)
	require.NoError(t, err)
	return kib / 1024
}
