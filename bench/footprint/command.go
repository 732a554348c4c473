//go:build linux

package main

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A command is a built tablewire, in a directory that also holds a certificate for it.
type command struct {
	dir string
	tls *tls.Config
}

func (c command) path(name string) string { return filepath.Join(c.dir, name) }

func buildCommand(dir string) (c command, err error) {
	c.dir = dir
	build := exec.Command("go", "build", "-o", c.path("tablewire"), "./cmd/tablewire")
	build.Dir = ".."
	if out, err := build.CombinedOutput(); err != nil {
		return c, fmt.Errorf("building the command (run this from bench): %w: %s", err, out)
	}
	c.tls, err = c.writeCertificate()
	return c, err
}

func (c command) writeCertificate() (*tls.Config, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		return nil, err
	}
	text, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), x509.NewCertPool()
	roots.AppendCertsFromPEM(text)
	return &tls.Config{RootCAs: roots}, errors.Join(
		os.WriteFile(c.path("cert.pem"), text, 0o600),
		os.WriteFile(c.path("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
}

// A route is a transport, as flags of the command.
type route struct {
	name                   string
	serveFlags, queryFlags []string
}

const anyPort = "127.0.0.1:0"

func (c command) transports() []route {
	return []route{
		{name: "tcp", serveFlags: []string{"--tcp", anyPort}},
		{name: "unix", serveFlags: []string{"--unix", c.path("socket")}},
		{"tls", []string{"--tcp", anyPort, "--tls-cert", c.path("cert.pem"), "--tls-key", c.path("key.pem")}, []string{"--tls-ca", c.path("cert.pem")}},
		{name: "gnet", serveFlags: []string{"--gnet", anyPort}},
		{name: "grpc", serveFlags: []string{"--grpc", anyPort}},
	}
}

// serve runs a server while use does, and returns the server's peak resident MiB.
func (c command) serve(flags []string, use func(url string) error) (float64, error) {
	server := exec.Command(c.path("tablewire"), append([]string{"serve", "--synthetic"}, flags...)...)
	messages, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return 0, err
	}
	line, _ := bufio.NewReader(messages).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, messages) }()
	if url, ok := strings.CutPrefix(strings.TrimSpace(line), "listening on "); ok {
		err = use(url)
	} else {
		err = fmt.Errorf("the server said %q", line)
	}
	peak, peakErr := peakMiBSoFar(server.Process)
	_ = server.Process.Signal(syscall.SIGTERM)
	return peak, errors.Join(err, peakErr, server.Wait())
}

// peakMiBSoFar is for a server, which may start after stalled readers have swollen
// this process. The figure that Linux gives at exit is never below the parent's.
func peakMiBSoFar(running *os.Process) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", running.Pid))
	if err != nil {
		return 0, err
	}
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	if _, err := fmt.Sscan(line, &kib); err != nil {
		return 0, fmt.Errorf("reading the server's peak memory: %w", err)
	}
	return kib / 1024, nil
}

func (c command) query(r route, url string, args ...string) (*exec.Cmd, string, error) {
	client := exec.Command(c.path("tablewire"), append(append([]string{"query", url, "--format", "summary"}, r.queryFlags...), args...)...)
	out, err := client.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, out)
	}
	return client, string(out), err
}

func peakMiB(ended *exec.Cmd) float64 {
	return float64(ended.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}
