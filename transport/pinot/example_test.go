package pinot_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"log"
	"net"
	"os"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
	"github.com/tablewire/tablewire/transport/pinot"
)

func Example() {
	s, err := sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, _ *sched.Result) error {
		query := req.Body.(*pinot.Query)
		fmt.Println(query.Table, query.Select, query.Limit, req.Timeout)
		if filter, ok := query.Filter.(pinot.Function); ok {
			if bound, ok := filter.Operands[1].(pinot.Literal[float64]); ok {
				fmt.Println(filter.Operands[0], filter.Name, bound.Value)
			}
		}
		return nil
	}), sched.Config{})
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	server := &transport.Server{Scheduler: s, Codec: pinot.Codec()}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()

	// A broker sends a request, and waits for the answer to begin.
	request, err := os.ReadFile("../../testdata/pinot-vectors/requests/selection.bin")
	check(err)
	broker, err := net.Dial("tcp", listener.Addr().String())
	check(err)
	defer broker.Close()
	_, err = broker.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...))
	check(err)
	_, err = broker.Read(make([]byte, 1))
	check(err)

	// Output:
	// orders_OFFLINE [id customer total] 1000 9.987s
	// total GREATER_THAN 9.5
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
