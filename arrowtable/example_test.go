package arrowtable_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/datatable"
)

// A record batch becomes a table, and the table a record batch again.
func Example() {
	schema := arrow.NewSchema([]arrow.Field{{Name: "city", Type: arrow.BinaryTypes.LargeString, Nullable: true}}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"city": "Oslo"}, {"city": null}]`))
	if err != nil {
		panic(err)
	}
	defer batch.Release()

	b := datatable.NewBuilder(context.Background(), arrowtable.TableSchema(schema), datatable.Options{})
	_ = arrowtable.Append(b, batch) // Finish reports its error
	buf, err := b.Finish()
	if err != nil {
		panic(err)
	}
	defer buf.Release()
	table, err := datatable.Decode(buf)
	if err != nil {
		panic(err)
	}
	defer table.Release()

	for batch, err := range arrowtable.Batches(table) {
		if err != nil {
			panic(err)
		}
		fmt.Println(batch.Column(0).DataType(), batch.Column(0))
	}
	// Output: utf8 ["Oslo" (null)]
}
