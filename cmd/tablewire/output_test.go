//go:build unix

package main

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// shell prepares a script in a new directory. In it, $query TEXT asks s.
func (s *server) shell(t *testing.T, script string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(t, err)
	bin := t.TempDir()
	require.NoError(t, os.Symlink(self, filepath.Join(bin, "tablewire")))
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), asCommand+"=1", "PATH="+bin+":"+os.Getenv("PATH"), "query=tablewire query "+s.url)
	return cmd
}

func TestOutputRespectsWhatIsThere(t *testing.T) {
	s := startServer(t)
	const write = `$query 'numeric 2' --format csv --output `
	for name, c := range map[string]struct{ script, want string }{
		"a link":            {"echo old > a; ln -s a b; " + write + "b; readlink b; wc -l < a", "a 3"},
		"a link to nothing": {"mkdir d; ln -s ../a d/b; ln -s d/b c; " + write + "c; readlink c; wc -l < a", "d/b 3"},
		"a linked folder":   {"mkdir -p d/e; ln -s d/e f; " + write + "f/../a; wc -l < d/a", "3"},
		"a descriptor":      {"echo old > a; { " + write + "/dev/stdout; echo new; } >> a; wc -l < a", "5"},
		"a pipe":            {"mkfifo a; wc -l < a & " + write + "a; wait; test -p a", "3"},
		"permissions":       {"echo old > a; chmod 664 a; umask 077; " + write + "a; ls -l a | cut -c-10", "-rw-rw-r--"},
		"no room":           {"echo old > a; ulimit -f 8; $query 'numeric 9999' --output a 2>&1 || ls -A; cat a", "tablewire: a: file too large a old"},
	} {
		t.Run(name, func(t *testing.T) {
			output, err := s.shell(t, c.script).CombinedOutput()
			require.NoError(t, err, "%s", output)
			assert.Equal(t, c.want, strings.Join(strings.Fields(string(output)), " "))
		})
	}
}

func TestASignalLeavesNoUnfinishedOutput(t *testing.T) {
	s := startServer(t)
	for name, c := range map[string]struct {
		before  string
		signals []syscall.Signal
	}{
		"interrupt":  {"", []syscall.Signal{syscall.SIGINT}},
		"hangup":     {"", []syscall.Signal{syscall.SIGHUP}},
		"terminated": {"trap '' HUP; ", []syscall.Signal{syscall.SIGHUP, syscall.SIGTERM}}, // as under nohup
	} {
		t.Run(name, func(t *testing.T) {
			// A child would inherit these as ignored if the test were itself under nohup.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGHUP)
			defer signal.Reset(syscall.SIGINT, syscall.SIGHUP)
			var stderr strings.Builder
			cmd := s.shell(t, c.before+"exec $query 'sleep 1m' --output a.csv")
			cmd.Stderr = &stderr
			files := func() []string {
				names, _ := filepath.Glob(filepath.Join(cmd.Dir, "*"))
				return names
			}
			require.NoError(t, cmd.Start())
			require.Eventually(t, func() bool { return len(files()) > 0 }, time.Minute, time.Millisecond)
			for _, next := range c.signals {
				require.NoError(t, cmd.Process.Signal(next))
			}
			assert.EqualError(t, cmd.Wait(), "exit status 1")
			assert.Contains(t, stderr.String(), "a.csv was not written: "+name)
			assert.Empty(t, files())
		})
	}
}
