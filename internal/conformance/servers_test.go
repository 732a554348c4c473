package conformance

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/transport"
	"github.com/tablewire/tablewire/transport/gnetserver"
)

func listen(t *testing.T, address string) net.Listener {
	listener, err := net.Listen("tcp", cmp.Or(address, "127.0.0.1:0"))
	require.NoError(t, err)
	return listener
}

type hookedListener struct {
	net.Listener
	accept func(net.Listener) (net.Conn, error)
}

func (l hookedListener) Accept() (net.Conn, error) {
	if l.accept == nil {
		return l.Listener.Accept()
	}
	return l.accept(l.Listener)
}

func startTCP(t *testing.T, s settings) *server {
	return serveSockets(t, s, listen(t, s.address))
}

func startUnix(t *testing.T, s settings) *server {
	if s.address == "" {
		dir, err := os.MkdirTemp("", "tw") //nolint:usetesting // the test's own is too long for a socket
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
		s.address = filepath.Join(dir, "socket")
	}
	listener, err := net.Listen("unix", s.address)
	require.NoError(t, err)
	return serveSockets(t, s, listener)
}

func startTLS(t *testing.T, s settings) *server {
	if s.serverTLS == nil {
		s.serverTLS = &tls.Config{Certificates: serverIdentity.certificates}
		s.clientTLS = &tls.Config{RootCAs: serverIdentity.pool}
	}
	return startTCP(t, s)
}

func startGnet(t *testing.T, s settings) *server {
	srv := &gnetserver.Server{Scheduler: s.scheduler, Intake: s.intake, Limits: s.limits, Logger: s.logger}
	return serveFrames(t, s, srv, listen(t, s.address))
}

func serveSockets(t *testing.T, s settings, listener net.Listener) *server {
	srv := &transport.Server{Scheduler: s.scheduler, Intake: s.intake, Limits: s.limits, Logger: s.logger, TLS: s.serverTLS}
	return serveFrames(t, s, srv, listener)
}

type frameServer interface {
	Serve(net.Listener) error
	Shutdown(context.Context) error
	Close() error
}

func serveFrames(t *testing.T, s settings, srv frameServer, listener net.Listener) *server {
	served := make(chan error, 1)
	go func() { served <- srv.Serve(hookedListener{listener, s.accept}) }()
	t.Cleanup(func() {
		assert.NoError(t, srv.Close())
		assert.ErrorIs(t, <-served, transport.ErrServerClosed)
	})
	network := listener.Addr().Network()
	return &server{
		network: network, address: listener.Addr().String(), clientTLS: s.clientTLS,
		shutdown: srv.Shutdown,
		close:    func() { assert.NoError(t, srv.Close()) },
		dial: func(address string, maxTableBytes int) (client, func()) {
			c := &transport.Client{Network: network, Address: address, TLS: s.clientTLS, MaxTableBytes: maxTableBytes}
			hangUp := func() { assert.NoError(t, c.Close()) }
			t.Cleanup(hangUp)
			return c, hangUp
		},
	}
}

func startGRPC(t *testing.T, s settings) *server {
	service := &grpcstream.Service{
		Scheduler: s.scheduler, Intake: s.intake, Logger: s.logger,
		MaxInFlight: s.limits.MaxInFlight, MaxConnections: s.limits.MaxConnections,
		ReadTimeout: s.limits.ReadTimeout, WriteTimeout: s.limits.WriteTimeout, RequestBudget: s.limits.RequestBudget,
	}
	return serveGRPC(t, s, service, func(conn *grpc.ClientConn, maxTableBytes int) client {
		return &grpcstream.Client{Conn: conn, MaxTableBytes: maxTableBytes}
	})
}

func startWritevGRPC(t *testing.T, s settings) *server {
	s.writev = true
	return startGRPC(t, s)
}

type grpcService interface {
	Register(grpc.ServiceRegistrar) error
	Listener(net.Listener) net.Listener
	Drain()
}

func serveGRPC(t *testing.T, s settings, service grpcService, clientOf func(conn *grpc.ClientConn, maxTableBytes int) client) *server {
	listener := listen(t, s.address)
	options := []grpc.ServerOption{grpcstream.ServerOption(), grpc.Creds(credentialsOf(s.serverTLS))}
	if s.limits.MaxRequestBytes > 0 {
		options = append(options, grpc.MaxRecvMsgSize(s.limits.MaxRequestBytes))
	}
	if s.writev {
		options = append(options, grpcstream.WritevOption())
	}
	gs := grpc.NewServer(options...)
	require.NoError(t, service.Register(gs))
	go func() { _ = gs.Serve(service.Listener(hookedListener{listener, s.accept})) }()
	t.Cleanup(gs.Stop)
	return &server{
		network: "tcp", address: listener.Addr().String(), clientTLS: s.clientTLS,
		close: gs.Stop,
		shutdown: func(context.Context) error {
			service.Drain()
			gs.GracefulStop()
			return nil
		},
		dial: func(address string, maxTableBytes int) (client, func()) {
			soon := backoff.Config{BaseDelay: 10 * time.Millisecond, MaxDelay: 10 * time.Millisecond}
			conn, err := grpc.NewClient(address, append(grpcstream.DialTuning(),
				grpc.WithTransportCredentials(credentialsOf(s.clientTLS)),
				grpc.WithConnectParams(grpc.ConnectParams{Backoff: soon, MinConnectTimeout: patience}))...)
			require.NoError(t, err)
			hangUp := func() { _ = conn.Close() }
			t.Cleanup(hangUp)
			return clientOf(conn, maxTableBytes), hangUp
		},
	}
}

func credentialsOf(config *tls.Config) credentials.TransportCredentials {
	if config == nil {
		return insecure.NewCredentials()
	}
	return credentials.NewTLS(config)
}

// An identity is a self-signed certificate for the loopback address, and a pool that trusts it.
type identity struct {
	certificates []tls.Certificate
	pool         *x509.CertPool
}

var serverIdentity = newIdentity("server")

func newIdentity(name string) identity {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		panic(err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		NotAfter:    time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		panic(err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		panic(err)
	}
	pool := x509.NewCertPool()
	pool.AddCert(leaf)
	return identity{[]tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}}, pool}
}
