package manual

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/tablewire/tablewire/"

// build compiles a block of the README, which leaves out its imports.
func build(t *testing.T, code string) (program string) {
	source := "package main\n"
	for _, pkg := range imports {
		if strings.Contains(code, path.Base(pkg)+".") {
			source += fmt.Sprintf("import %q\n", pkg)
		}
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(source+code), 0o600))
	return buildDirectory(t, dir)
}

// buildDirectory compiles the files in dir against this module.
func buildDirectory(t *testing.T, dir string) (program string) {
	files, err := filepath.Glob(filepath.Join(dir, "*.go"))
	require.NoError(t, err)
	program = filepath.Join(dir, "main.exe")
	output, err := exec.Command("go", append([]string{"build", "-o", program}, files...)...).CombinedOutput()
	require.NoError(t, err, string(output))
	return program
}

func freeAddress(t *testing.T) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer free.Close()
	return free.Addr().String()
}

// start returns once program listens at address.
func start(t *testing.T, program, address string) (stop func()) {
	server := exec.Command(program)
	require.NoError(t, server.Start())
	stop = sync.OnceFunc(func() { _, _ = server.Process.Kill(), server.Wait() })
	t.Cleanup(stop)
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}, time.Minute, 10*time.Millisecond)
	return stop
}

func TestTheClientReadsFromTheServer(t *testing.T) {
	address := freeAddress(t)
	var programs []string
	for _, b := range blocksOf(strings.ReplaceAll(read(t, root+"/README.md"), "127.0.0.1:8098", address)) {
		if b.language == "go" {
			programs = append(programs, build(t, b.code))
		}
	}
	require.Len(t, programs, 2)
	start(t, programs[0], address)
	output, err := exec.Command(programs[1]).Output()
	require.NoError(t, err)
	assert.Equal(t, 1_000_000, bytes.Count(output, []byte(" hello\n")))
	assert.True(t, bytes.HasSuffix(output, []byte("\n999999 hello\n")))
}
