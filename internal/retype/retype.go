// Package retype lets a block be read with the logical types that an earlier
// block of its stream announced. Blocks differ so when they come from several servers.
package retype

import (
	"context"
	"slices"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
)

// To returns table if it has every logical type of schema, and otherwise a copy that does.
// The copy is on the heap, and needs no Release.
func To(table *datatable.Table, schema datatable.Schema) (*datatable.Table, error) {
	own := table.Schema()
	combined, err := own.Combine(schema)
	if err != nil {
		return nil, err
	}
	if slices.EqualFunc(own, combined, func(a, b datatable.Column) bool { return a.Logical == b.Logical }) {
		return table, nil
	}
	b := datatable.NewBuilder(context.Background(), combined, datatable.Options{})
	_ = b.AppendRange(table, 0, table.Rows()) // Finish reports its error
	pages, err := b.Finish()
	if err != nil {
		return nil, err
	}
	defer pages.Release()
	return datatable.Decode(databuffer.Wrap(pages.Bytes()))
}
