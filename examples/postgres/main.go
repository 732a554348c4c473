// Postgres serves SQL from a PostgreSQL database to tenants, who take turns. A
// tenant is the common name of its client certificate. All queries run as the
// one role in DATABASE_URL, so grant it only what every tenant may read.
//
//	DATABASE_URL=postgres://reader@localhost/shop go run ./postgres -cert server.pem -key server.key -ca tenants.pem
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"flag"
	"log"
	"net"
	"os"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/tablewire/tablewire/datatable/sqltable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

const permits, connections = 4, 16

func newServer(db *sql.DB, identity tls.Certificate, tenants *x509.CertPool) *transport.Server {
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	// Starting no more requests than there are connections keeps the queue in the gate, where it is fair.
	pools := map[string]gate.Pool{gate.DefaultPool: {MaxRunning: new(connections), MaxQueued: new(1000), QueueTimeout: new(5 * time.Minute)}}
	turns := must(gate.New(gate.Config{Policy: gate.Fair, Limits: gate.Limits{Permits: permits, Pools: pools}}))
	handler := sched.HandlerFunc(func(ctx context.Context, req *sched.Request, res *sched.Result) error {
		return sqltable.Query(ctx, db, res.Rows, sqltable.Options{Dialect: sqltable.DialectPostgreSQL, Wait: res.Yield}, req.Query)
	})
	return &transport.Server{
		Scheduler: must(sched.New(handler, sched.Config{Gate: turns})),
		Intake:    sched.Intake{MaxPriority: new(sched.Normal), Check: groupByTenant},
		TLS:       &tls.Config{Certificates: []tls.Certificate{identity}, ClientCAs: tenants, ClientAuth: tls.RequireAndVerifyClientCert},
	}
}

// groupByTenant overwrites whatever group the client claimed.
func groupByTenant(_ context.Context, peer sched.Peer, req *sched.Request) error {
	req.Group = peer.TLS.VerifiedChains[0][0].Subject.CommonName
	if req.Group == "" {
		return errors.New("the client certificate has no common name")
	}
	return nil
}

func main() {
	address := flag.String("listen", "127.0.0.1:8098", "host:port to serve on")
	cert := flag.String("cert", "server.pem", "the server's certificate")
	key := flag.String("key", "server.key", "its private key")
	ca := flag.String("ca", "tenants.pem", "the authority that signs tenants' certificates")
	flag.Parse()

	tenants := x509.NewCertPool()
	if !tenants.AppendCertsFromPEM(must(os.ReadFile(*ca))) {
		log.Fatalf("%s holds no PEM certificate", *ca)
	}
	server := newServer(must(sql.Open("pgx", os.Getenv("DATABASE_URL"))), must(tls.LoadX509KeyPair(*cert, *key)), tenants)
	log.Fatal(server.Serve(must(net.Listen("tcp", *address))))
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
