package transport_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

func Example() {
	schema := datatable.Schema{{Name: "square", Type: datatable.TypeLong}}
	s, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return res.Rows(schema).AppendColumns(datatable.Values([]int64{1, 4, 9}))
	}), sched.Config{})
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)

	server := &transport.Server{Scheduler: s}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	client := &transport.Client{Address: listener.Addr().String()}
	defer client.Close()

	for table, err := range client.Stream(context.Background(), &sched.Request{Query: "squares"}) {
		check(err)
		squares, err := datatable.Read[int64](table, 0)
		check(err)
		for _, square := range squares.All() {
			fmt.Println(square)
		}
	}
	// Output:
	// 1
	// 4
	// 9
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
