//go:build clients

package clients

import (
	"bufio"
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/internal/testing/command"
)

var (
	program string
	projDB  = cmp.Or(os.Getenv("PROJ_DB"), "/usr/share/proj/proj.db")
)

func TestMain(m *testing.M) {
	command.With(func(path string) {
		program = path
		m.Run()
	})
}

// A server is a process of the command. Its addresses are HOST:PORT.
type server struct {
	cmd                   *exec.Cmd
	flight, http, monitor string
	certificate           string // a file, if it has TLS
}

// serve runs the command until the test ends.
func serve(t *testing.T, args ...string) *server {
	const free = "127.0.0.1:0"
	// The write timeout is long, so that it cannot pass for a cancellation.
	args = append([]string{"serve", "--flight", free, "--query-http", free, "--http", free, "--write-timeout", "10m"}, args...)
	s := &server{cmd: exec.CommandContext(t.Context(), program, args...)}
	stderr, err := s.cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, s.cmd.Start())
	t.Cleanup(func() { _ = s.cmd.Wait() }) // the test's context has killed it

	lines := bufio.NewScanner(stderr)
	for _, address := range []*string{&s.flight, &s.http, &s.monitor} {
		require.True(t, lines.Scan(), "the server ended")
		text, ok := strings.CutPrefix(lines.Text(), "listening on ")
		require.True(t, ok, text)
		listener, err := url.Parse(text)
		require.NoError(t, err)
		*address = listener.Host
	}
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	return s
}

// token has a length that Basic credentials must pad.
const token = "open-sesame!"

// serveGuarded serves PROJ's database with TLS, to those who have the token.
func serveGuarded(t *testing.T) *server {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "tablewire"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)

	write := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(path, content, 0o600))
		return path
	}
	certificate := write(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
	s := serve(t, "--db", projDB, "--tokens", write([]byte(token+" acme high\n")),
		"--tls-cert", certificate, "--tls-key", write(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	s.certificate = certificate
	return s
}

// await waits until a page of the monitor has some text, or no longer has it.
func (s *server) await(t *testing.T, path, text string, present bool) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		response, err := http.Get("http://" + s.monitor + path)
		require.NoError(c, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		require.NoError(c, err)
		assert.Equal(c, present, strings.Contains(string(page), text), "%q in %s", text, page)
	}, time.Minute, 10*time.Millisecond)
}
