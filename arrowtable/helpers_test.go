package arrowtable_test

import (
	"bytes"
	"context"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/tablejson"
)

var (
	heap = memory.NewGoAllocator()
	utf8 = arrow.BinaryTypes.String
	i32  = arrow.PrimitiveTypes.Int32
)

// tableOf returns a table on the heap, which needs no Release.
func tableOf(schema datatable.Schema, fill func(*datatable.Builder)) (*datatable.Table, error) {
	b := datatable.NewBuilder(context.Background(), schema, datatable.Options{})
	fill(b)
	buf, err := b.Finish()
	if err != nil {
		return nil, err
	}
	defer buf.Release()
	return datatable.Decode(databuffer.Wrap(buf.Bytes()))
}

func toTable(schema *arrow.Schema, batches ...arrow.RecordBatch) (*datatable.Table, error) {
	return tableOf(arrowtable.TableSchema(schema), func(b *datatable.Builder) {
		for _, batch := range batches {
			_ = arrowtable.Append(b, batch) // Finish reports its error
		}
	})
}

func parse(t *testing.T, typ arrow.DataType, values string) arrow.Array {
	t.Helper()
	a, _, err := array.FromJSON(heap, typ, strings.NewReader(values))
	require.NoError(t, err)
	return a
}

func batchOf(column arrow.Array) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{{Name: "price", Type: column.DataType(), Nullable: true}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))
}

// cellsOf spells a table's first column.
func cellsOf(t *testing.T, table *datatable.Table) []string {
	spell, err := tablejson.Cells(table, 0)
	require.NoError(t, err)
	cells := make([]string, table.Rows())
	for row := range cells {
		cells[row] = string(spell(nil, row))
	}
	return cells
}

func encode(t require.TestingT, compression arrowtable.Compression, write func(*arrowtable.Writer) error) []byte {
	var stream bytes.Buffer
	w := arrowtable.NewWriter(&stream)
	w.Compression = compression
	require.NoError(t, write(w))
	require.NoError(t, w.Close())
	return stream.Bytes()
}

// decode validates a stream's batches, and returns them with the size of the largest message.
func decode(t require.TestingT, stream []byte) (schema *arrow.Schema, batches []arrow.RecordBatch, largest int) {
	rest := bytes.NewReader(stream)
	reader, err := ipc.NewReader(rest)
	require.NoError(t, err)
	for left := rest.Len(); reader.Next(); left = rest.Len() {
		batch := reader.RecordBatch()
		for _, column := range batch.Columns() {
			if column.DataType().ID() != arrow.NULL { // which arrow-go reads without the buffer that it then asks for
				require.NoError(t, array.ValidateFull(column))
			}
		}
		batch.Retain()
		batches, largest = append(batches, batch), max(largest, left-rest.Len())
	}
	require.NoError(t, reader.Err())
	return reader.Schema(), batches, largest
}
