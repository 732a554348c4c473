// Sharded builds one result on several goroutines, one for each shard at a time.
//
//	go run ./sharded
//	tablewire query tcp://127.0.0.1:8098 7 --format summary
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"strconv"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

var schema = datatable.Schema{{Name: "shard", Type: datatable.TypeInt}, {Name: "id", Type: datatable.TypeLong}}

// A store's shards each hold a range of ids.
type store struct {
	shards       int
	rowsPerShard int64
}

// Handle answers with the ids that the query, a number, divides.
func (s store) Handle(_ context.Context, req *sched.Request, res *sched.Result) error {
	divisor, err := strconv.ParseInt(req.Query, 10, 64)
	if err != nil || divisor < 1 {
		return fmt.Errorf("%w: the query must be a positive number", sched.ErrBadRequest)
	}
	// Every shard's pages count against this one request, and the first error stops them all.
	return res.Parallel(schema, s.shards, func(_ context.Context, shard int, rows *datatable.Builder) error {
		for i := range s.rowsPerShard {
			if id := int64(shard)*s.rowsPerShard + i; id%divisor == 0 {
				rows.Int(int32(shard))
				rows.Long(id)
				if err := rows.EndRow(); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func main() {
	address := flag.String("listen", "127.0.0.1:8098", "the `address` to serve on")
	flag.Parse()
	scheduler, err := sched.New(store{shards: 16, rowsPerShard: 1_000_000}, sched.Config{})
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening on ", listener.Addr())
	log.Fatal((&transport.Server{Scheduler: scheduler}).Serve(listener))
}
