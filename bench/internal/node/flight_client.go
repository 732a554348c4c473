package node

import (
	"context"
	"runtime/debug"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// DoGet asks for a query's batches with arrow-go's stock client. The caller releases the reader.
func DoGet(ctx context.Context, conn *grpc.ClientConn, query string) (*flight.Reader, error) {
	stream, err := flight.NewClientFromConn(conn, nil).DoGet(ctx, &flight.Ticket{Ticket: []byte(query)}, grpc.MaxCallRecvMsgSize(64<<20))
	if err != nil {
		return nil, err
	}
	return flight.NewRecordReader(stream)
}

func countRows(ctx context.Context, conn *grpc.ClientConn, query string) (rows int64, err error) {
	r, err := DoGet(ctx, conn, query)
	if err != nil {
		return 0, err
	}
	defer r.Release()
	for r.Next() {
		rows += r.RecordBatch().NumRows()
	}
	return rows, r.Err()
}

func readBatches(conn *grpc.ClientConn) func(context.Context, Call) (int64, error) {
	return func(ctx context.Context, call Call) (int64, error) {
		return countRows(metadata.NewOutgoingContext(ctx, metadata.New(call.headers())), conn, call.Query())
	}
}

// A Fetcher is a Flight client in a process of its own.
type Fetcher struct{ *child }

// StartFetcher returns a client of the server at address, which the caller must stop.
func StartFetcher(ctx context.Context, address string) (Fetcher, error) {
	c, err := startChild(ctx, role{Fetch: address})
	return Fetcher{c}, err
}

// Fetch reads a query's batches, and returns how many rows they had.
func (f Fetcher) Fetch(query string) (int64, error) { return ask[int64](f.child, query) }

func fetchOnRequest(address string) error {
	// The stock client allocates every message. With its tiny heap it would collect every few, and set the pace.
	debug.SetGCPercent(1600)
	conn, err := DialGRPC(address)
	if err != nil {
		return err
	}
	defer conn.Close()
	return answerAll(func(query string) (int64, error) { return countRows(context.Background(), conn, query) })
}
