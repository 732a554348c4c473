package readme

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/tablewire/tablewire/"

// build compiles a block of the README, which leaves out its imports.
func build(t *testing.T, code string) (program string) {
	source := "package main\n"
	for _, pkg := range []string{"context", "fmt", "log", "net", module + "datatable", module + "sched", module + "transport"} {
		if strings.Contains(code, path.Base(pkg)+".") {
			source += fmt.Sprintf("import %q\n", pkg)
		}
	}
	dir := t.TempDir()
	file, program := filepath.Join(dir, "main.go"), filepath.Join(dir, "main.exe")
	require.NoError(t, os.WriteFile(file, []byte(source+code), 0o600))
	output, err := exec.Command("go", "build", "-o", program, file).CombinedOutput()
	require.NoError(t, err, string(output))
	return program
}

func TestTheClientReadsFromTheServer(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := free.Addr().String()
	text, err := os.ReadFile("../../../README.md")
	require.NoError(t, err)
	blocks := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindAllStringSubmatch(strings.ReplaceAll(string(text), "127.0.0.1:8098", address), -1)
	require.Len(t, blocks, 2)
	server, client := exec.CommandContext(t.Context(), build(t, blocks[0][1])), exec.Command(build(t, blocks[1][1]))

	require.NoError(t, free.Close())
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has killed it
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	}, time.Minute, 10*time.Millisecond)
	output, err := client.Output()
	require.NoError(t, err)
	assert.Equal(t, 1_000_000, bytes.Count(output, []byte(" hello\n")))
	assert.True(t, bytes.HasSuffix(output, []byte("\n999999 hello\n")))
}
