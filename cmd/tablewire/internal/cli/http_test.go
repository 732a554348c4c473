package cli_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/cli"
)

// serveHTTP serves generated rows until ctx ends. The test waits for it to exit.
func serveHTTP(ctx context.Context, t *testing.T, args ...string) (tcpURL, httpURL string) {
	messages, stderr := io.Pipe()
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		defer stderr.Close()
		assert.Zero(t, cli.Run(ctx, append([]string{"serve", "--synthetic", "--tcp=127.0.0.1:0", "--http=127.0.0.1:0"}, args...), nil, io.Discard, stderr))
	})
	defer running.Go(func() { _, _ = io.Copy(io.Discard, messages) })
	lines := bufio.NewScanner(messages)
	next := func() string {
		require.True(t, lines.Scan())
		return strings.TrimPrefix(lines.Text(), "listening on ")
	}
	return next(), next()
}

// get returns the status line, the content type and the body, or else the error.
func get(secure *tls.Config, url string) string {
	client := http.Client{Transport: &http.Transport{TLSClientConfig: secure, DisableKeepAlives: true}, Timeout: time.Minute}
	response, err := client.Get(url)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.Status + " " + response.Header.Get("Content-Type") + " " + response.Header.Get("X-Content-Type-Options") + "\n" + string(body)
}

func TestHTTPFollowsRequestsAndTheDrain(t *testing.T) {
	serving, drain := context.WithCancel(t.Context())
	defer drain()
	tcp, web := serveHTTP(serving, t, "--permits=1")
	shows := func(path, text string) {
		t.Helper()
		require.EventuallyWithT(t, func(t *assert.CollectT) { assert.Contains(t, get(nil, web+path), text) }, 30*time.Second, 5*time.Millisecond)
	}
	shows("/healthz", "200 OK")
	shows("/other", "404")
	shows("/status", "200 OK application/json nosniff")
	run(t, "query", tcp, "numeric 1000").succeeds()
	shows("/metrics", `tablewire_requests_total{outcome="ok",priority="normal"} 1`)
	shows("/metrics", "go_goroutines")
	shows("/metrics", "tablewire_request_memory_limit_bytes 2.68435456e+08")
	shows("/metrics", "tablewire_request_memory_in_use_bytes ")

	var clients sync.WaitGroup
	defer clients.Wait()
	asking, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	for _, step := range [][2]string{{"sleep 1h", `"query": "sleep 1h"`}, {"numeric 1", `"message": "1 of 1 permits are held"`}} {
		clients.Go(func() { cli.Run(asking, []string{"query", tcp, step[0]}, nil, io.Discard, io.Discard) })
		shows("/status", step[1])
	}
	drain()
	shows("/healthz", "503")
	shows("/status", `"draining": true`)
	shows("/metrics", `tablewire_requests_total{outcome="closed",priority="normal"} 1`)
}

func TestHTTPObeysTheTLSFlags(t *testing.T) {
	certificate, key := identity(t)
	_, web := serveHTTP(t.Context(), t, "--tls-cert", certificate, "--tls-key", key, "--tls-client-ca", certificate)
	read := func(name string) []byte {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		return text[len("\uFEFF"):]
	}
	pair, err := tls.X509KeyPair(read(certificate), read(key))
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	assert.Contains(t, get(&tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}}, web+"/status"), "200 OK")
	assert.NotContains(t, get(&tls.Config{RootCAs: roots}, web+"/status"), "200 OK")
	assert.NotContains(t, get(nil, strings.Replace(web, "https:", "http:", 1)+"/status"), "200 OK")
}

func TestBadHTTPAddress(t *testing.T) {
	run(t, "serve", "--synthetic", "--http", "9100").fails(2, "want HOST:PORT")
	_, taken := serveHTTP(t.Context(), t)
	run(t, "serve", "--synthetic", "--tcp=127.0.0.1:0", "--http", strings.TrimPrefix(taken, "http://")).fails(1, "cannot listen on "+taken)
}
