//go:build integration && unix

package clustertest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/tablewire/tablewire/internal/testing/command"
)

// patience is for what has no deadline of its own to meet.
const patience = 30 * time.Second

var tablewire string // the path of the command

func TestMain(m *testing.M) {
	command.With(func(path string) {
		tablewire = path
		m.Run()
	})
}

// A logFile can be read while it is written.
type logFile struct{ *os.File }

func newLogFile(t *testing.T, title string) logFile {
	file, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	l := logFile{file}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s said:\n%s", title, l.text())
		}
		assert.NoError(t, file.Close())
	})
	return l
}

func (l logFile) text() string {
	text, _ := os.ReadFile(l.Name())
	return string(text)
}

// await returns the first match of pattern, and its groups.
func (l logFile) await(t *testing.T, pattern string) []string {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	eventually(t, "a log of "+pattern, func() bool { return wanted.MatchString(l.text()) })
	return wanted.FindStringSubmatch(l.text())
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, 10*time.Millisecond, what)
}

type process struct {
	cmd *exec.Cmd
	log logFile
}

func startProcess(t *testing.T, title, program string, args ...string) *process {
	p := &process{exec.Command(program, args...), newLogFile(t, title)}
	p.cmd.Stderr = p.log.File
	require.NoError(t, p.cmd.Start())
	t.Cleanup(func() { _ = p.end(syscall.SIGKILL) })
	return p
}

func (p *process) end(signal syscall.Signal) error {
	if err := p.cmd.Process.Signal(signal); err != nil {
		return err
	}
	return p.cmd.Wait()
}

// An etcd keeps its address and its data from one start to the next.
type etcd struct {
	t                 *testing.T
	url, peerURL, dir string
	process           *process
}

func newEtcd(t *testing.T) *etcd {
	var urls [2]string
	for i := range urls {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close()
		urls[i] = "http://" + listener.Addr().String()
	}
	return &etcd{t: t, url: urls[0], peerURL: urls[1], dir: filepath.Join(t.TempDir(), "data")}
}

func (e *etcd) start() *etcd {
	e.process = startProcess(e.t, "etcd", "etcd", "--data-dir", e.dir, "--name", "only",
		"--listen-client-urls", e.url, "--advertise-client-urls", e.url,
		"--listen-peer-urls", e.peerURL, "--initial-advertise-peer-urls", e.peerURL, "--initial-cluster", "only="+e.peerURL)
	e.revision()
	return e
}

func (e *etcd) stop() { _ = e.process.end(syscall.SIGTERM) } // etcd ends by raising the signal again

func (e *etcd) client(options ...grpc.DialOption) *clientv3.Client {
	reconnect := backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1, MaxDelay: 100 * time.Millisecond}
	client, err := clientv3.New(clientv3.Config{
		Endpoints:   []string{e.url},
		DialOptions: append(options, grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: patience})),
		Logger:      zap.NewNop(),
	})
	require.NoError(e.t, err)
	e.t.Cleanup(func() { _ = client.Close() })
	return client
}

// nodes returns every node's key.
func (e *etcd) nodes() *clientv3.GetResponse {
	client := e.client()
	defer client.Close()
	ctx, cancel := context.WithTimeout(e.t.Context(), patience)
	defer cancel()
	response, err := client.Get(ctx, "/tablewire/nodes/", clientv3.WithPrefix())
	require.NoError(e.t, err)
	return response
}

// revision grows by one with each write.
func (e *etcd) revision() int64 { return e.nodes().Header.Revision }

type server struct {
	*process
	address, httpURL string
}

// A pool is the limits of the default pool.
type pool struct{ slots, queued int }

var sixSlots = pool{slots: 6, queued: 200}

func (e *etcd) serve(name string, limits pool) *server { return e.serveWithPermits(name, 64, limits) }

func (e *etcd) serveWithPermits(name string, permits int, limits pool) *server {
	config := filepath.Join(e.t.TempDir(), "limits.yaml")
	text := fmt.Appendf(nil, "permits: %d\npools: {default: {max_running: %d, max_queued: %d}}", permits, limits.slots, limits.queued)
	require.NoError(e.t, os.WriteFile(config, text, 0o600))
	p := startProcess(e.t, name, tablewire, "serve", "--synthetic", "--config", config,
		"--tcp", "127.0.0.1:0", "--http", "127.0.0.1:0", "--etcd", e.url, "--node", name)
	return &server{p, p.log.await(e.t, `listening on tcp://(\S+)\n`)[1], p.log.await(e.t, `listening on (http://\S+)\n`)[1]}
}

// cluster returns servers that have all joined.
func (e *etcd) cluster(count int, limits pool) (servers []*server) {
	for i := range count {
		servers = append(servers, e.serve(fmt.Sprint("rack/", i), limits))
	}
	eventually(e.t, "all join", func() bool { return len(e.nodes().Kvs) == count })
	return servers
}

type status struct {
	Pools   []struct{ Local, Cluster struct{ Running int } }
	Cluster struct{ Stale bool }
	Nodes   []struct{ Name string }
}

func (s *server) status() (status status, err error) {
	response, err := http.Get(s.httpURL + "/status")
	if err != nil {
		return status, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return status, err
	}
	err = json.Unmarshal(body, &status)
	return status, err
}
