//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/klauspost/compress/zstd"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/tablewire/tablewire/bench/internal/node"
	"github.com/tablewire/tablewire/sched"
)

// A foreignRoute is a transport that is read with a client other than ours.
type foreignRoute struct {
	name string
	flag string
	// fetch counts a result's rows, on a connection of its own.
	fetch func(ctx context.Context, address string, r request) (rows int64, err error)
}

// A request is for rows of the numeric workload.
type request struct {
	rows     int64
	priority sched.Priority
	stall    func() // if set, is called once the result has begun, and nothing more is read
}

func (r request) query() string { return fmt.Sprint("numeric ", r.rows) }

func (r request) headers(compressionKey string, compressed bool) map[string]string {
	headers := map[string]string{"tablewire-priority": r.priority.String()}
	if compressed {
		headers[compressionKey] = "zstd"
	}
	return headers
}

func foreignRoutes() []foreignRoute {
	all := []foreignRoute{{"flight", "--flight", overFlight(false)}, {"flight/zstd", "--flight", overFlight(true)}}
	for _, format := range []string{"csv", "ndjson", "arrow"} {
		all = append(all,
			foreignRoute{"http/" + format, "--query-http", overHTTP(format, false)},
			foreignRoute{"http/" + format + "/zstd", "--query-http", overHTTP(format, true)})
	}
	return all
}

func (f foreignRoute) serveFlags() []string { return []string{f.flag, anyPort} }

// read checks that all of the rows come.
func (f foreignRoute) read(ctx context.Context, url string, r request) error {
	_, address, _ := strings.Cut(strings.TrimSuffix(url, "/query"), "://")
	rows, err := f.fetch(ctx, address, r)
	if err == nil && rows != r.rows {
		return fmt.Errorf("got %d rows, want %d", rows, r.rows)
	}
	return err
}

func overFlight(compressed bool) func(context.Context, string, request) (int64, error) {
	return func(ctx context.Context, address string, r request) (int64, error) {
		conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		ctx = metadata.NewOutgoingContext(ctx, metadata.New(r.headers("tablewire-compression", compressed)))
		batches, err := node.DoGet(ctx, conn, r.query())
		if err != nil {
			return 0, err
		}
		if r.stall != nil {
			defer batches.Release()
			r.stall()
			return 0, ctx.Err()
		}
		return countBatchRows(batches.Reader)
	}
}

func overHTTP(format string, compressed bool) func(context.Context, string, request) (int64, error) {
	return func(ctx context.Context, address string, r request) (rows int64, err error) {
		client := node.NewHTTPClient(address)
		defer client.Close()
		err = client.Post(ctx, format, r.query(), r.headers("Accept-Encoding", compressed), func(body io.Reader) (err error) {
			if r.stall != nil {
				r.stall()
				return ctx.Err()
			}
			if compressed {
				plain, err := zstd.NewReader(body)
				if err != nil {
					return err
				}
				defer plain.Close()
				body = plain
			}
			rows, err = countRows(format, body)
			return err
		})
		return rows, err
	}
}

func countRows(format string, body io.Reader) (int64, error) {
	if format == "arrow" {
		batches, err := ipc.NewReader(body)
		if err != nil {
			return 0, err
		}
		return countBatchRows(batches)
	}
	var lines node.LineCounter
	_, err := io.Copy(&lines, body)
	if format == "csv" {
		lines-- // the header
	}
	return int64(lines), err
}

func countBatchRows(batches *ipc.Reader) (rows int64, err error) {
	defer batches.Release()
	for batches.Next() {
		rows += batches.RecordBatch().NumRows()
	}
	return rows, batches.Err()
}
