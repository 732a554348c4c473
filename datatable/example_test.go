package datatable_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tablewire/tablewire/datatable"
)

func Example() {
	schema := datatable.Schema{{Name: "id", Type: datatable.TypeLong}, {Name: "city", Type: datatable.TypeString}}
	b := datatable.NewBuilder(context.Background(), schema, datatable.Options{MaxBytes: 1 << 20})
	defer b.Release()

	b.Long(1)
	b.String("Oslo")
	if err := b.EndRow(); err != nil {
		log.Panic(err)
	}
	ids := datatable.Values([]int64{2, 3})
	cities := datatable.Values([]string{"Lima", ""}).WithNulls([]bool{false, true})
	if err := b.AppendColumns(ids, cities); err != nil {
		log.Panic(err)
	}
	buf, err := b.Finish()
	if err != nil {
		log.Panic(err)
	}
	defer buf.Release()

	table, err := datatable.Decode(buf)
	if err != nil {
		log.Panic(err)
	}
	defer table.Release()
	city, err := datatable.Read[string](table, schema.Index("city"))
	if err != nil {
		log.Panic(err)
	}
	for row, name := range city.All() {
		fmt.Printf("%q null=%v\n", name, city.IsNull(row))
	}
	// Output:
	// "Oslo" null=false
	// "Lima" null=false
	// "" null=true
}
