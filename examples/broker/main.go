// Broker sends each query to many servers, and answers with all their rows.
//
//	go run ./broker 127.0.0.1:8101 127.0.0.1:8102
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
)

type broker []*transport.Client

func (b broker) Handle(ctx context.Context, req *sched.Request, res *sched.Result) error {
	// What the clients receive is charged to ctx's request, so it is inside the broker's budget.
	ctx, cancel := context.WithCancel(ctx)
	steps := make(chan func() error) // a Result belongs to one goroutine; nil ends a server
	for _, server := range b {
		go func() {
			defer func() { steps <- nil }()
			for table, err := range server.Stream(ctx, req) {
				steps <- add(res, server, table, err)
			}
		}()
	}
	var failure error
	for open := len(b); open > 0; {
		var step func() error
		_ = res.Yield(func() error { step = <-steps; return nil })
		if step == nil {
			open--
		} else if err := step(); err != nil {
			failure = err
			cancel()
		}
	}
	cancel()
	return failure
}

func add(res *sched.Result, server *transport.Client, table *datatable.Table, err error) func() error {
	if err != nil { // the caller gets the other servers' rows, and this too
		return func() error { res.AddError(fmt.Errorf("server %s: %w", server.Address, err)); return nil }
	}
	kept := table.Retain()
	return func() error {
		defer kept.Release()
		return res.Table(kept) // forwarded as it is to a stream, and appended to a whole response
	}
}

func main() {
	address := flag.String("listen", "127.0.0.1:8098", "the `address` to serve on")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("name at least one server, as in: broker 127.0.0.1:8101")
	}
	var b broker
	for _, server := range flag.Args() {
		b = append(b, &transport.Client{Address: server})
	}
	g, err := gate.New(gate.Config{Limits: gate.Limits{Memory: 512 << 20}})
	if err != nil {
		log.Fatal(err)
	}
	scheduler, err := sched.New(b, sched.Config{Gate: g})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening on ", listener.Addr())
	log.Fatal((&transport.Server{Scheduler: scheduler}).Serve(listener))
}
