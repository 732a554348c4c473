//go:build duckdb_arrow

// Duckdb serves a DuckDB file over Flight SQL, in DuckDB's own Arrow batches, to two
// tenants. When both are busy, gold gets three times the time of basic. SQL can read
// that database, and no other file or host. Add TLS before you leave loopback.
//
//	GOLD_TOKEN=... BASIC_TOKEN=... go run -tags duckdb_arrow ./duckdb -db shop.duckdb
package main

import (
	"context"
	"crypto/subtle"
	"errors"
	"flag"
	"log"
	"net"
	"os"

	"github.com/duckdb/duckdb-go/v2"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

type database struct{ *duckdb.Connector }

// With one thread, a query works only under its permit. DuckDB builds each result whole before it is sent.
func open(path string) database {
	db := must(duckdb.NewConnector(path+"?access_mode=read_only&threads=1&enable_external_access=false&autoload_known_extensions=false", nil))
	conn := must(db.Connect(context.Background())).(*duckdb.Conn)
	defer conn.Close()
	// Without this, COPY could still overwrite the database's own file, even from inside a SELECT.
	must(conn.ExecContext(context.Background(), "SET disabled_filesystems = 'LocalFileSystem'; SET lock_configuration = true", nil))
	return database{db}
}

func (db database) Handle(ctx context.Context, req *sched.Request, res *sched.Result) error {
	conn, err := db.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	statement, err := conn.Prepare(req.Query) // it refuses more than one
	if err != nil {
		return err
	}
	defer statement.Close()
	if kind, _ := statement.(*duckdb.Stmt).StatementType(); kind != duckdb.STATEMENT_TYPE_SELECT {
		return errors.New("send one SELECT") // ATTACH and DETACH would affect the other tenant
	}
	batches, err := must(duckdb.NewArrowFromConn(conn)).QueryContext(ctx, req.Query)
	if err != nil {
		return err
	}
	defer batches.Release()
	return arrowtable.WriteAll(res, batches)
}

// tenants holds each group's token.
type tenants map[string]string

func (t tenants) authenticate(_ context.Context, _ sched.Peer, token string) (sched.Identity, error) {
	for group, secret := range t {
		if secret != "" && subtle.ConstantTimeCompare([]byte(token), []byte(secret)) == 1 {
			return sched.Identity{Name: group, Group: group, MaxPriority: new(sched.Normal)}, nil
		}
	}
	return sched.Identity{}, errors.New("the token is not a tenant's")
}

func newGate(permits int) *gate.Gate {
	weights := map[string]gate.GroupLimits{"gold": {Weight: 3}, "basic": {Weight: 1}}
	return must(gate.New(gate.Config{Policy: gate.Fair, Limits: gate.Limits{Permits: permits, Groups: weights}}))
}

func serve(listener net.Listener, db database, turns *gate.Gate, t tenants) error {
	service := &flightserver.Service{Scheduler: must(sched.New(db, sched.Config{Gate: turns})), Intake: sched.Intake{Authenticate: t.authenticate}}
	server := grpc.NewServer(grpcstream.ServerOption(), grpcstream.WritevOption())
	must(service, service.Register(server))
	return server.Serve(service.Listener(listener))
}

func main() {
	address := flag.String("listen", "127.0.0.1:8815", "host:port to serve on")
	path := flag.String("db", "shop.duckdb", "the database's file")
	flag.Parse()
	log.Fatal(serve(must(net.Listen("tcp", *address)), open(*path), newGate(4), tenants{"gold": os.Getenv("GOLD_TOKEN"), "basic": os.Getenv("BASIC_TOKEN")}))
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
