package compat_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tablewire/tablewire/compat"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

// audited was written for byte slices, and overrides only Submit.
type audited struct{ *sched.Runner }

func (a audited) Submit(ctx context.Context, req *sched.Request) *compat.Future {
	fmt.Println("audit:", req.Query)
	return a.Runner.Submit(ctx, req) //nolint:staticcheck // the example is about deprecated code
}

func Example() {
	runner, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		rows := res.Rows(datatable.Schema{{Name: "n", Type: datatable.TypeLong}})
		rows.Long(42)
		return rows.EndRow()
	}), sched.Config{})
	if err != nil {
		log.Fatal(err)
	}
	s, err := compat.New(audited{runner})
	if err != nil {
		log.Fatal(err)
	}

	// A caller that has moved to buffers still goes through the override.
	ctx := context.Background()
	buf, err := s.SubmitResponse(ctx, &sched.Request{Query: "select 42"}).Wait(ctx)
	if err != nil {
		log.Fatal(err)
	}
	table, err := datatable.Decode(buf)
	buf.Release()
	if err != nil {
		log.Fatal(err)
	}
	numbers, _ := datatable.Read[int64](table, 0)
	fmt.Println(numbers.At(0))
	table.Release()
	// Output:
	// audit: select 42
	// 42
}
