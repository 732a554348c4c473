// Pinotreader reads the orders in some segments straight from a Pinot server's
// gRPC port, and prints each as a line of JSON.
//
//	go run ./pinotreader -server localhost:8090 orders_0 orders_1
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
)

type order struct {
	ID       int64 `table:"order_id"`
	PlacedAt time.Time
	Total    json.Number // a BIG_DECIMAL, with every digit
	Coupon   *string     // may be null
	Tags     []string
}

// export writes the orders to out, and returns the server's closing statistics.
func export(ctx context.Context, address string, segments []string, out io.Writer) (statistics map[string]string, err error) {
	conn, err := grpc.NewClient(address, append(grpcstream.DialTuning(), grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	client := &grpcstream.Client{Conn: conn, Pinot: true}
	lines := json.NewEncoder(out)
	for table, err := range client.Stream(ctx, &sched.Request{
		Query:    "SELECT order_id, placed_at, total, coupon, tags FROM orders_OFFLINE LIMIT 2147483647", // the default is 10
		Segments: segments,
		Options:  map[string]string{"enableNullHandling": "true"},
		Timeout:  10 * time.Minute,
	}) {
		if err != nil {
			return nil, err
		}
		for o, err := range datatable.Scan[order](table) {
			if err != nil {
				return nil, err
			}
			if err := lines.Encode(o); err != nil {
				return nil, err
			}
		}
		statistics = table.Notes().Metadata // the last table's are the closing ones
	}
	return statistics, nil
}

func main() {
	address := flag.String("server", "localhost:8090", "host:port of a Pinot server")
	flag.Parse()
	if flag.NArg() == 0 {
		log.Fatal("name at least one segment: a Pinot server searches only those that it is given")
	}
	out := bufio.NewWriter(os.Stdout)
	statistics, err := export(context.Background(), *address, flag.Args(), out)
	if err := errors.Join(err, out.Flush()); err != nil {
		log.Fatal(err)
	}
	log.Printf("scanned %s rows in %s segments", statistics["numDocsScanned"], statistics["numSegmentsProcessed"])
}
