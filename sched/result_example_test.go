package sched_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

// A handler builds the parts of its answer on several goroutines.
func ExampleResult_Parallel() {
	const shards, rowsPerShard = 4, 1000
	schema := datatable.Schema{{Name: "id", Type: datatable.TypeLong}}
	s, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return res.Parallel(schema, shards, func(_ context.Context, shard int, rows *datatable.Builder) error {
			for i := range rowsPerShard {
				rows.Long(int64(shard*rowsPerShard + i))
				if err := rows.EndRow(); err != nil {
					return err
				}
			}
			return nil
		})
	}), sched.Config{})
	if err != nil {
		log.Panic(err)
	}

	buf, err := s.Process(context.Background(), &sched.Request{})
	defer buf.Release()
	if err != nil {
		log.Panic(err)
	}
	table, err := datatable.Decode(buf)
	if err != nil {
		log.Panic(err)
	}
	defer table.Release()
	fmt.Println(table.Rows(), "rows")
	// Output: 4000 rows
}
