package flightserver_test

import (
	"context"
	"fmt"
	"net"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A handler that builds rows answers a stock Flight client, whose ticket is the query.
func Example() {
	runner := must(sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, res *sched.Result) error {
		b := res.Rows(datatable.Schema{{Name: "greeting", Type: datatable.TypeString}})
		b.String("hello, " + req.Query)
		return b.EndRow()
	}), sched.Config{}))
	server := grpc.NewServer(grpcstream.ServerOption())
	if err := flightserver.Register(server, runner); err != nil {
		panic(err)
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	client := must(flight.NewClientWithMiddleware(listener.Addr().String(), nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer client.Close()
	reader := must(flight.NewRecordReader(must(client.DoGet(context.Background(), &flight.Ticket{Ticket: []byte("world")}))))
	defer reader.Release()
	for reader.Next() {
		fmt.Println(reader.RecordBatch().Column(0))
	}
	fmt.Println(reader.Err())
	// Output:
	// ["hello, world"]
	// <nil>
}
