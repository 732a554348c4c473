//go:build integration && unix

package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"database/sql"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/examples/internal/dbserver"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

const patience, poll = time.Minute, 10 * time.Millisecond

// A rig is the example's server in front of a database.
type rig struct {
	db, admin *sql.DB
	gate      *gate.Gate
	address   string
	authority tls.Certificate
	trusted   *x509.CertPool
}

func newRig(t *testing.T) *rig {
	databuffertest.CheckLeaks(t)
	url := dbserver.PostgreSQL(t)
	r := &rig{db: must(sql.Open("pgx", url)), admin: must(sql.Open("pgx", url)), trusted: x509.NewCertPool()}
	require.Eventually(t, func() bool { return r.admin.Ping() == nil }, patience, poll)
	r.authority = r.issue("authority")
	r.trusted.AddCert(r.authority.Leaf)

	server := newServer(r.db, r.issue("server"), r.trusted)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r.address, r.gate = listener.Addr().String(), server.Scheduler.(*sched.Runner).Gate()
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		assert.Eventually(t, func() bool { return r.db.Stats().InUse == 0 && len(r.gate.Requests()) == 0 }, patience, poll)
		assert.NoError(t, server.Close())
		assert.NoError(t, r.db.Close())
		assert.NoError(t, r.admin.Close())
	})
	return r
}

// issue signs a certificate. The first signs itself.
func (r *rig) issue(name string) tls.Certificate {
	public, private, _ := ed25519.GenerateKey(nil) // the default source cannot fail
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}},
		BasicConstraintsValid: true, IsCA: r.authority.Leaf == nil,
	}
	signer := r.authority
	if template.IsCA {
		signer = tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, signer.Leaf, public, signer.PrivateKey))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: must(x509.ParseCertificate(der))}
}

func (r *rig) client(t *testing.T, tenant string) *transport.Client {
	client := &transport.Client{Address: r.address, TLS: &tls.Config{RootCAs: r.trusted, Certificates: []tls.Certificate{r.issue(tenant)}}}
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return client
}

// count runs a query for one number outside the server.
func (r *rig) count(query string) (n int) {
	if r.admin.QueryRow(query).Scan(&n) != nil {
		return -1
	}
	return n
}
