//go:build integration && unix

package clustertest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeFile(t *testing.T, content []byte) string {
	name := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(name, content, 0o600))
	return name
}

func selfSigned(t *testing.T) (certificateFile, keyFile string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})), writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func TestEtcdWithPasswordAndCertificates(t *testing.T) {
	t.Parallel()
	certificate, key := selfSigned(t)
	e := newEtcd(t)
	url := strings.Replace(e.url, "http", "https", 1)
	etcdctl := func(args ...string) (string, error) {
		out, err := exec.Command("etcdctl", append([]string{"--endpoints", url, "--cacert", certificate, "--cert", certificate, "--key", key}, args...)...).CombinedOutput()
		return string(out), err
	}
	start := func() {
		e.process = startProcess(t, "etcd", "etcd", "--data-dir", e.dir, "--name", "only", "--listen-client-urls", url, "--advertise-client-urls", url,
			"--listen-peer-urls", e.peerURL, "--initial-advertise-peer-urls", e.peerURL, "--initial-cluster", "only="+e.peerURL,
			"--cert-file", certificate, "--key-file", key, "--trusted-ca-file", certificate, "--client-cert-auth")
	}
	start()
	eventually(t, "etcd is up", func() bool { _, err := etcdctl("get", "x"); return err == nil })
	for _, command := range []string{"user add root:sesame", "user grant-role root root", "auth enable"} {
		out, err := etcdctl(strings.Fields(command)...)
		require.NoError(t, err, out)
	}
	e.stop()

	serve := func(name, password string) *server {
		p := startProcess(t, name, tablewire, "serve", "--synthetic", "--tcp", "127.0.0.1:0", "--http", "127.0.0.1:0", "--etcd", url, "--node", name,
			"--etcd-user", "root", "--etcd-password-file", writeFile(t, []byte(password)), "--etcd-ca", certificate, "--etcd-cert", certificate, "--etcd-key", key)
		return &server{process: p, httpURL: p.log.await(t, `listening on (http://\S+)\n`)[1]}
	}
	node := serve("a", "\uFEFFsesame\r\n") // it starts while etcd is away
	node.log.await(t, "out of touch")
	start()
	node.log.await(t, "in touch with etcd again")

	pair, err := tls.LoadX509KeyPair(certificate, key)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	web := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}}, DisableKeepAlives: true}}
	logins := func() string {
		response, err := web.Get(url + "/metrics")
		require.NoError(t, err)
		defer response.Body.Close()
		metrics, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		line := regexp.MustCompile(`grpc_server_started_total\{grpc_method="Authenticate".*`).Find(metrics)
		require.NotEmpty(t, line)
		return string(line)
	}
	time.Sleep(2 * time.Second)
	before := logins()
	time.Sleep(leaseTime + time.Second)
	assert.Equal(t, before, logins())
	keys, err := etcdctl("--user", "root:sesame", "get", "--prefix", "--keys-only", "/tablewire")
	require.NoError(t, err, keys)
	assert.Contains(t, keys, "/nodes/a", "the lease was renewed")

	e.stop() // which forgets its tokens
	awaitStale(t, []*server{node}, true)
	start()
	awaitStale(t, []*server{node}, false)
	require.NoError(t, node.end(syscall.SIGTERM))
	assert.NotContains(t, node.log.text(), "only when its lease expires")

	stranger := serve("b", "barley")
	stranger.log.await(t, "authentication failed")
	assert.NotContains(t, stranger.log.text(), "barley")
}
