package grpcstream_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
)

func Example() {
	echo, err := sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, res *sched.Result) error {
		rows := res.Rows(datatable.Schema{{Name: "query", Type: datatable.TypeString}})
		rows.String(req.Query)
		return rows.EndRow()
	}), sched.Config{})
	check(err)

	server := grpc.NewServer(append(grpcstream.ServerTuning(), grpcstream.ServerOption())...)
	check(grpcstream.Register(server, echo))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	conn, err := grpc.NewClient(listener.Addr().String(),
		append(grpcstream.DialTuning(), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	check(err)
	defer conn.Close()

	client := &grpcstream.Client{Conn: conn}
	table, err := client.Query(context.Background(), &sched.Request{Query: "hello"})
	defer table.Release()
	check(err)
	queries, err := datatable.Read[string](table, 0)
	check(err)
	fmt.Println(table.Rows(), queries.At(0))
	// Output: 1 hello
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
