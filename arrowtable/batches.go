package arrowtable

import (
	"fmt"
	"iter"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablewire/tablewire/datatable"
)

// batchBytes is about the size of a batch. Go's Flight client takes messages of up to 4 MiB.
const batchBytes = 1 << 20

// Batch copies all of table's rows into one record batch, for the caller to release.
// Its types are those of [Schema]. An error names the column.
func Batch(table *datatable.Table) (arrow.RecordBatch, error) {
	c, err := newConverter(table, table.Schema(), nil, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	// A table stores a repeated string once, and Arrow each time.
	if c.cut(0, math.MaxInt32) < table.Rows() {
		return nil, fmt.Errorf("arrowtable: the rows take over 2 GiB in Arrow, so use Batches: %w", datatable.ErrTooLarge)
	}
	return c.batch(0, table.Rows())
}

// Batches is like [Batch], but yields batches of about 1 MiB, and none for a table without
// rows. Each is released when its turn of the loop ends; Retain keeps it.
func Batches(table *datatable.Table) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		c, err := newConverter(table, table.Schema(), nil, memory.DefaultAllocator)
		if err != nil {
			yield(nil, err)
			return
		}
		c.batches(batchBytes)(yield)
	}
}

// A converter makes batches of one table's rows.
type converter struct {
	rows     int
	schema   *arrow.Schema
	columns  []column
	mem      memory.Allocator
	rowBytes int // of the parts that every row has
}

// newConverter reads table with the logical types of schema. If it is not nil, arrowSchema is Schema(schema).
func newConverter(table *datatable.Table, schema datatable.Schema, arrowSchema *arrow.Schema, mem memory.Allocator) (*converter, error) {
	if arrowSchema == nil {
		arrowSchema = Schema(schema)
	}
	c := &converter{rows: table.Rows(), schema: arrowSchema, mem: mem, columns: make([]column, len(schema))}
	for i := range schema {
		var err error
		c.columns[i], err = openColumn(source{table, i, schema[i], arrowSchema.Field(i).Type, mem})
		if err != nil {
			return nil, err
		}
		c.rowBytes += c.columns[i].width
	}
	return c, nil
}

func (c *converter) batches(size int) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		lend := func(from, to int) bool {
			batch, err := c.batch(from, to)
			if err != nil {
				yield(nil, err)
				return false
			}
			defer batch.Release()
			return yield(batch, nil)
		}
		for from := 0; from < c.rows; {
			to := c.cut(from, size)
			if !lend(from, to) {
				return
			}
			from = to
		}
	}
}

// cut returns where a batch that starts at from must end, to stay within size. It has at least one row.
func (c *converter) cut(from, size int) int {
	var chunk [chunkRows]int64
	room := int64(size)
	var weights []int64
	for first := from; first < c.rows; first += len(weights) {
		// The next cut weighs the rows past this one's end again, so a batch of a few large rows must not look far ahead.
		weights = chunk[:min(len(chunk), c.rows-first, first-from+1)]
		weighed := false
		for _, column := range c.columns {
			if column.weigh != nil {
				column.weigh(weights, first)
				weighed = true
			}
		}
		if !weighed {
			return from + min(c.rows-from, max(1, size/max(1, c.rowBytes)))
		}
		for i, weight := range weights {
			room -= weight + int64(c.rowBytes)
			if room < 0 {
				return max(first+i, from+1)
			}
		}
		clear(weights)
	}
	return c.rows
}

func (c *converter) batch(from, to int) (arrow.RecordBatch, error) {
	filled := make([]*memory.Buffer, len(c.columns))
	defer func() {
		for _, values := range filled {
			if values != nil {
				values.Release()
			}
		}
	}()
	if err := c.fill(filled, from, to); err != nil {
		return nil, err
	}
	arrays := make([]arrow.Array, 0, len(c.columns))
	defer func() { releaseAll(arrays) }()
	for i, column := range c.columns {
		data, err := column.convert(from, to, filled[i])
		filled[i] = nil // convert has taken it over
		if err == nil {
			arrays = append(arrays, array.MakeFromData(data))
			data.Release()
		}
		if err == nil && !c.schema.Field(i).Nullable && arrays[i].NullN() > 0 {
			err = errUnexpectedNull
		}
		if err != nil {
			return nil, columnError(i, c.schema.Field(i).Name, err)
		}
	}
	return array.NewRecordBatch(c.schema, arrays, int64(to-from)), nil
}

// stripeBytes is about how much of a table stays in the processor's nearer caches while each column is read from it.
const stripeBytes = 32 << 10

// fill makes the values of the columns that have a fixed width.
func (c *converter) fill(filled []*memory.Buffer, from, to int) error {
	stripe := max(chunkRows, stripeBytes/max(1, c.rowBytes))
	for i, column := range c.columns {
		if column.fill != nil {
			filled[i] = allocate(c.mem, column.width*(to-from))
		}
	}
	for first := from; first < to; first += stripe {
		start, end := first-from, min(first+stripe, to)-from
		for i, column := range c.columns {
			if column.fill == nil {
				continue
			}
			if err := column.fill(filled[i].Bytes()[column.width*start:column.width*end], first); err != nil {
				return columnError(i, c.schema.Field(i).Name, err)
			}
		}
	}
	return nil
}

func columnError(index int, name string, cause error) error {
	return fmt.Errorf("arrowtable: column %d (%.80q): %w", index, name, cause)
}
