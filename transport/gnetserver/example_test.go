package gnetserver_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
	"github.com/tablewire/tablewire/transport/gnetserver"
)

func Example() {
	s, err := sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, res *sched.Result) error {
		rows := res.Rows(datatable.Schema{{Name: "echo", Type: datatable.TypeString}})
		rows.String(req.Query)
		return rows.EndRow()
	}), sched.Config{})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server := &gnetserver.Server{Scheduler: s}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	client := &transport.Client{Address: listener.Addr().String()}
	defer client.Close()
	table, err := client.Query(context.Background(), &sched.Request{Query: "hello"})
	defer table.Release()
	if err != nil {
		fmt.Println(err)
		return
	}
	if echo, err := datatable.Read[string](table, 0); err == nil {
		fmt.Println(echo.At(0))
	}
	// Output: hello
}
