package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// A Call is a job, and how to ask for it.
type Call struct {
	Job
	Priority sched.Priority
	Group    string
	Stream   bool
}

// A Client has a connection of its own.
type Client struct {
	io.Closer
	read func(context.Context, Call) (rows int64, err error)
}

// SmallCall asks for ten rows that take no computing.
func SmallCall(priority sched.Priority, group string) Call {
	return Call{Job: Job{Name: "small", Rows: 10}, Priority: priority, Group: group}
}

// Dial returns a client that has had an answer from n.
func (n *Node) Dial(ctx context.Context) (*Client, error) {
	c, err := newClient(n.Transport, n.Address)
	if err != nil {
		return nil, err
	}
	if err := c.Do(ctx, SmallCall(sched.High, "")); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func newClient(over Transport, address string) (*Client, error) {
	if over == TCP {
		client := &transport.Client{Address: address}
		return &Client{client, readTables(client)}, nil
	}
	if over == HTTP || over == StockHTTP {
		client := NewHTTPClient(address)
		return &Client{client, client.readCSV}, nil
	}
	conn, err := DialGRPC(address)
	if err != nil {
		return nil, err
	}
	if over == Flight || over == StockFlight {
		return &Client{conn, readBatches(conn)}, nil
	}
	if over == GRPC {
		return &Client{conn, readTables(&grpcstream.Client{Conn: conn})}, nil
	}
	return &Client{conn, func(ctx context.Context, call Call) (int64, error) {
		return callStock(ctx, conn, call.Query(), call.Stream)
	}}, nil
}

// DialGRPC gives every side the same windows, read buffer and receive pool.
func DialGRPC(address string, more ...grpc.DialOption) (*grpc.ClientConn, error) {
	return grpc.NewClient(address, append(append(grpcstream.DialTuning(), grpc.WithTransportCredentials(insecure.NewCredentials())), more...)...)
}

// Do makes the call, and checks that all of its rows come.
func (c *Client) Do(ctx context.Context, call Call) error {
	rows, err := c.read(ctx, call)
	if err == nil && rows != call.Rows {
		return fmt.Errorf("got %d rows, want %d", rows, call.Rows)
	}
	return err
}

type tableClient interface {
	Query(context.Context, *sched.Request) (*datatable.Table, error)
	Stream(context.Context, *sched.Request) iter.Seq2[*datatable.Table, error]
}

func readTables(client tableClient) func(context.Context, Call) (int64, error) {
	return func(ctx context.Context, call Call) (rows int64, err error) {
		req := &sched.Request{Query: call.Query(), Priority: call.Priority, Group: call.Group}
		if !call.Stream {
			table, err := client.Query(ctx, req)
			defer table.Release()
			if err != nil {
				return 0, err
			}
			return int64(table.Rows()), nil
		}
		for table, err := range client.Stream(ctx, req) {
			if err != nil {
				return rows, err
			}
			rows += int64(table.Rows())
		}
		return rows, nil
	}
}

// headers returns the call's keys, for Flight and HTTP. Those always stream.
func (c Call) headers() map[string]string {
	headers := map[string]string{"tablewire-priority": c.Priority.String()}
	if c.Group != "" {
		headers["tablewire-group"] = c.Group
	}
	return headers
}
