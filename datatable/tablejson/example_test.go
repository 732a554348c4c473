package tablejson_test

import (
	"log"
	"os"
	"strings"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/tablejson"
)

func Example() {
	buf, err := tablejson.Parse(strings.NewReader(`{
		"schema": [{"name": "id", "type": "LONG"}, {"name": "price", "type": "BIG_DECIMAL"}],
		"rows": [[9007199254740993, "1.50"], [2, null]]
	}`))
	if err != nil {
		log.Panic(err)
	}
	defer buf.Release()
	table, err := datatable.Decode(buf)
	if err != nil {
		log.Panic(err)
	}
	defer table.Release()

	w := tablejson.NewWriter(os.Stdout)
	if err := w.Write(table); err != nil {
		log.Panic(err)
	}
	if err := w.Close(); err != nil {
		log.Panic(err)
	}
	// Output:
	// {"schema":[{"name":"id","type":"LONG"},{"name":"price","type":"BIG_DECIMAL"}],"rows":[
	// [9007199254740993,"1.50"],
	// [2,null]
	// ],"metadata":{},"exceptions":{}}
}
