package failover_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/failover"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// A client goes on working when one of its servers stops.
func Example() {
	first, firstAddress := startServer("first")
	second, secondAddress := startServer("second")
	defer second.Close()

	nodes, err := transport.Nodes([]string{firstAddress, secondAddress}, transport.NodeConfig{})
	check(err)
	client, err := failover.New(nodes, failover.Config{})
	check(err)
	defer client.Close()

	check(first.Close())
	for range 2 {
		table, err := client.Query(context.Background(), &sched.Request{Query: "who", Idempotent: true})
		check(err)
		names, err := datatable.Read[string](table, 0)
		check(err)
		fmt.Println("answered by the", names.At(0))
		table.Release()
	}
	// Output:
	// answered by the second
	// answered by the second
}

// startServer starts a server that answers every query with its name.
func startServer(name string) (server *transport.Server, address string) {
	scheduler, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		rows := res.Rows(datatable.Schema{{Name: "server", Type: datatable.TypeString}})
		rows.String(name)
		return rows.EndRow()
	}), sched.Config{})
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	server = &transport.Server{Scheduler: scheduler}
	go func() { _ = server.Serve(listener) }()
	return server, listener.Addr().String()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
