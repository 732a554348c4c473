//go:build unix

package cli_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/cli"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// serveAloud runs the serve command until the test ends, and returns what gives its next message.
func serveAloud(t *testing.T, args ...string) (next func() string) {
	messages, stderr := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		defer stderr.Close()
		cli.Run(ctx, append([]string{"serve", "--synthetic", "--tcp", "127.0.0.1:0"}, args...), nil, io.Discard, stderr)
	}()
	t.Cleanup(func() {
		stop()
		_, _ = io.Copy(io.Discard, messages)
	})
	lines := bufio.NewScanner(messages)
	return func() string {
		require.True(t, lines.Scan())
		return strings.TrimPrefix(lines.Text(), "listening on ")
	}
}

func hangUpAfterWriting(t *testing.T, name, text string) {
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGHUP))
}

func contentOf(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}

func TestTokensAndTheirMetrics(t *testing.T) {
	file := configFile(t, "first acme low")
	next := serveAloud(t, "--tokens", file, "--http", "127.0.0.1:0")
	client, monitor := &transport.Client{Address: strings.TrimPrefix(next(), "tcp://")}, next()
	defer client.Close()
	ask := func(options map[string]string) error {
		table, err := client.Query(t.Context(), &sched.Request{Query: "numeric 1", Priority: sched.High, Options: options})
		if err == nil {
			table.Release()
		}
		return err
	}
	with := func(token string) error { return ask(map[string]string{"authorization": "Bearer " + token}) }
	require.NoError(t, with("first"))
	require.ErrorIs(t, ask(nil), sched.ErrDenied)
	require.ErrorIs(t, ask(map[string]string{"timeoutMs": "soon"}), sched.ErrBadRequest)

	hangUpAfterWriting(t, file, "second acme")
	assert.Equal(t, "kept the old tokens: "+file+": line 1: want TOKEN GROUP PRIORITY, with spaces between", next())
	require.NoError(t, with("first"))
	hangUpAfterWriting(t, file, "second acme normal")
	assert.Equal(t, "reloaded the tokens from "+file, next())
	require.NoError(t, with("second"))
	require.ErrorIs(t, with("first"), sched.ErrDenied)

	// A request is counted after its answer has left.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, monitor+"/metrics", nil)
		require.NoError(c, err)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		require.NoError(c, err)
		defer response.Body.Close()
		metrics, err := io.ReadAll(response.Body)
		require.NoError(c, err)
		for _, line := range []string{
			`requests_total{outcome="denied",priority="high"} 2`, `requests_total{outcome="bad_request",priority="high"} 1`,
			`requests_total{outcome="ok",priority="low"} 2`, `request_wait_seconds_count{priority="high"} 0`,
		} {
			assert.Contains(c, string(metrics), line)
		}
	}, 30*time.Second, time.Millisecond)
}

func TestHangUpReloadsCertificates(t *testing.T) {
	certificate, key := identity(t)
	newCertificate, newKey := identity(t)
	clientCertificate, clientKey := identity(t)
	oldCertificate, whole := configFile(t, contentOf(t, certificate)), contentOf(t, clientCertificate)
	cutOff := whole + whole[len("\uFEFF"):100]
	bundle := configFile(t, cutOff)
	next := serveAloud(t, "--grpc", "127.0.0.1:0", "--tls-cert", certificate, "--tls-key", key, "--tls-client-ca", bundle)
	assert.Equal(t, "warning: "+bundle+": certificate 2 is cut off or damaged", next())
	urls := []string{next(), next()}
	expect := func(authority string, status int) {
		t.Helper()
		for _, url := range urls {
			got := run(t, "query", url, "numeric 1", "--tls-ca", authority, "--tls-cert", clientCertificate, "--tls-key", clientKey)
			assert.Equal(t, status, got.status, got.stderr)
		}
	}

	hangUpAfterWriting(t, certificate, contentOf(t, newCertificate))
	assert.Contains(t, next(), "does not match")
	hangUpAfterWriting(t, key, contentOf(t, newKey))
	assert.Equal(t, "kept the old certificates: "+bundle+": certificate 2 is cut off or damaged", next())
	expect(oldCertificate, 0)
	hangUpAfterWriting(t, bundle, whole)
	assert.Equal(t, "reloaded the certificates from "+certificate, next())
	expect(newCertificate, 0)
	hangUpAfterWriting(t, bundle, contentOf(t, oldCertificate))
	assert.Contains(t, next(), "reloaded")
	expect(newCertificate, 1)
}

func TestQueryWarnsOfACutOffBundle(t *testing.T) {
	certificate, key := identity(t)
	whole := contentOf(t, certificate)
	bundle := configFile(t, whole+whole[len("\uFEFF"):100])
	got := run(t, "query", serveAloud(t, "--tls-cert", certificate, "--tls-key", key)(), "numeric 1", "--tls-ca", bundle)
	assert.Zero(t, got.status)
	assert.Equal(t, "warning: "+bundle+": certificate 2 is cut off or damaged\n", got.stderr)
}

func TestQueryWarnsOfACertificateWithNoBeginning(t *testing.T) {
	certificate, key := identity(t)
	whole := contentOf(t, certificate)
	bundle := configFile(t, whole+whole[100:])
	got := run(t, "query", serveAloud(t, "--tls-cert", certificate, "--tls-key", key)(), "numeric 1", "--tls-ca", bundle)
	assert.Zero(t, got.status)
	assert.Equal(t, "warning: "+bundle+": a certificate has lost its beginning\n", got.stderr)
}

func TestEmptyConfigWarnsAtStart(t *testing.T) {
	next := serveAloud(t, "--config", configFile(t, "# later\n"))
	assert.Regexp(t, "^warning: .*limits.yaml: the file is empty", next())
	assert.Contains(t, next(), "tcp://")
}

func TestParamFlag(t *testing.T) {
	path := filepath.Join(t.TempDir(), "test.db")
	db, err := sqlite3.Open(path)
	require.NoError(t, err)
	require.NoError(t, db.Exec("CREATE TABLE t (i)"))
	require.NoError(t, db.Close())
	eachWay(t, serve(t, "--db", path, "--db-memory", "16MiB"), func(t *testing.T, query func(...string) outcome) {
		got := query("SELECT quote(?) || quote(:city) || quote(:gone)", "--param", ":int=7", "--param", "city=a=b,c:d", "--param", "gone:null")
		assert.Contains(t, got.succeeds(), "7'a=b,c:d'NULL")
		query("SELECT ?", "--param", "7").fails(2, "want [NAME][:TYPE]=VALUE")
		query("SELECT ?", "--param", ":long=7").fails(2, "use one of null, bool, int")
		query("SELECT :a", "--param", "a=1", "--param", "a=2").fails(2, "given twice")
	})
	run(t, "query", serve(t, "--synthetic")[0], "numeric 1", "--param", "=1").fails(1, "takes no parameters")
}

func TestWrongEtcdLoginFlags(t *testing.T) {
	t.Setenv("TABLEWIRE_ETCD_PASSWORD", "")
	for flags, message := range map[string]string{
		"--etcd-user a": "need --etcd URL",
		"--node a --etcd http://127.0.0.1:0 --etcd-user a":          "needs --etcd-password-file",
		"--node a --etcd http://127.0.0.1:0 --etcd-password-file f": "needs --etcd-user",
		"--node a --etcd http://127.0.0.1:0 --etcd-ca f":            "need --etcd https://",
		"--node a --etcd https://127.0.0.1:0 --etcd-cert f":         "go together",
	} {
		run(t, strings.Fields("serve --synthetic "+flags)...).fails(2, message)
	}
}
