package sched_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

func Example() {
	schema := datatable.Schema{{Name: "greeting", Type: datatable.TypeString}}
	s, err := sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, res *sched.Result) error {
		rows := res.Rows(schema)
		rows.String("hello, " + req.Query)
		return rows.EndRow()
	}), sched.Config{})
	if err != nil {
		log.Fatal(err)
	}

	ctx := context.Background()
	buf, err := s.SubmitResponse(ctx, &sched.Request{Query: "world", Priority: sched.High}).Wait(ctx)
	if err != nil {
		log.Fatal(err)
	}
	table, err := datatable.Decode(buf)
	buf.Release()
	if err != nil {
		log.Fatal(err)
	}
	greetings, _ := datatable.Read[string](table, 0)
	fmt.Println(greetings.At(0))
	table.Release()
	// Output: hello, world
}
