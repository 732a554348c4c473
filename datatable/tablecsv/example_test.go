package tablecsv_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/tablecsv"
)

func Example() {
	schema := datatable.Schema{{Name: "note", Type: datatable.TypeString}, {Name: "n", Type: datatable.TypeInt}}
	b := datatable.NewBuilder(context.Background(), schema, datatable.Options{})
	_ = b.AppendColumns(datatable.Values([]string{"a, b", "=1+1"}), datatable.Values([]int32{1, -2})) // Finish reports its error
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

	var file strings.Builder
	w := tablecsv.NewWriter(&file)
	_ = w.Write(table) // Close reports its error
	fmt.Printf("%v %q\n", w.Close(), file.String())
	// Output: <nil> "note,n\r\n\"a, b\",1\r\n'=1+1,-2\r\n"
}
