package arrowtable

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

// Write adds a record batch to a handler's answer. The caller still releases it, and must not change its buffers afterwards.
//
// A client that reads Arrow gets the batch as it is, whatever its types. Over Flight
// its buffers are not copied: they are retained, and charged to the request, until they
// are sent. Any other client gets rows, with the columns of [TableSchema]. So does
// every client if a scheduler has wrapped the request's Sink, since that expects tables.
//
// An error fails the request, even if the handler ignores it.
func Write(res *sched.Result, batch arrow.RecordBatch) error {
	if slices.ContainsFunc(batch.Columns(), holdsDictionary) {
		// Other requests may have the same batch, and arrow-go changes such an array when it is first read.
		batch = batch.NewSlice(0, batch.NumRows())
		defer batch.Release()
	}
	if taken, err := res.Offer(batch); taken || err != nil {
		return err
	}
	return res.Fail(Append(res.Rows(schemaOfBatch(batch)), batch))
}

// WriteAll calls [Write] for each of reader's batches, and returns reader's error too.
// Even with no batch, the answer has reader's schema. The caller still releases reader.
func WriteAll(res *sched.Result, reader array.RecordReader) error {
	empty := true
	for ; reader.Next(); empty = false {
		if err := Write(res, reader.RecordBatch()); err != nil {
			return err
		}
	}
	if err := reader.Err(); err != nil || !empty {
		return res.Fail(err)
	}
	// arrow-go cannot build even an empty batch of every type, so the schema goes alone.
	if taken, err := res.Offer(reader.Schema()); taken || err != nil {
		return err
	}
	res.Rows(TableSchema(reader.Schema()))
	return res.Fail(nil) // which reports a schema that differs from that of earlier rows
}

// schemaOfBatch does not take a field's word that it has no nulls, since in arrow-go that is the default.
func schemaOfBatch(batch arrow.RecordBatch) datatable.Schema {
	schema := TableSchema(batch.Schema())
	for i := range schema {
		schema[i].NotNull = schema[i].NotNull && !viewOf(batch.Column(i)).mayHaveNulls()
	}
	return schema
}

// appendRows is how many rows are converted at a time. They then stay in cache, and time slices end on time.
const appendRows = 1024

// Append copies a record batch's rows to b, whose columns must be those of [TableSchema].
// An error names the column, and stops b too.
func Append(b *datatable.Builder, batch arrow.RecordBatch) error {
	schema, rows := TableSchema(batch.Schema()), int(batch.NumRows())
	makers, vectors := make([]vectorMaker, len(schema)), make([]datatable.Vector, len(schema))
	for i, c := range schema {
		makers[i] = makerOf(c, viewOf(batch.Column(i)))
	}
	for from := 0; from < rows; from += appendRows {
		to := min(rows, from+appendRows)
		for i, maker := range makers {
			var err error
			vectors[i], err = maker(from, to)
			if err != nil {
				err = columnError(i, schema[i].Name, fmt.Errorf("a %v column cannot hold its value: %w", schema[i].TypeName(), err))
				b.Abandon(err)
				return err
			}
		}
		if err := b.AppendColumns(vectors...); err != nil {
			return err
		}
	}
	for left := rows; len(schema) == 0 && left > 0; left-- { // no vector says how many there are
		if err := b.EndRow(); err != nil {
			return err
		}
	}
	return nil
}
