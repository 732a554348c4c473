package sqltable_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/sqltable"
	"github.com/tablewire/tablewire/sched"
)

func ExampleQuery() {
	db := sql.OpenDB(&result{declared: "_INT4", values: []any{"{1,2}", nil}}) // stands in for pgx
	runner, err := sched.New(sched.HandlerFunc(func(ctx context.Context, req *sched.Request, res *sched.Result) error {
		return sqltable.Query(ctx, db, res.Rows, sqltable.Options{Dialect: sqltable.DialectPostgreSQL, Wait: res.Yield}, req.Query)
	}), sched.Config{})
	if err != nil {
		log.Fatal(err)
	}
	buf, err := runner.Process(context.Background(), &sched.Request{Query: "SELECT c FROM t"})
	if err != nil {
		log.Fatal(err)
	}
	table, err := datatable.Decode(buf)
	buf.Release()
	if err != nil {
		log.Fatal(err)
	}
	defer table.Release()
	fmt.Println(table.Schema(), table.Rows())
	// Output: [{c INT_ARRAY}] 2
}
