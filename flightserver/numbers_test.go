package flightserver_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/internal/testing/tabletest"
	"github.com/tablewire/tablewire/sched"
)

// writeNumbers gives the columns, which are those of a schema below, an odd number of rows.
func writeNumbers(b *datatable.Builder) (err error) {
	for n := 0; n < 70_001 && err == nil; n++ {
		b.Int(int32(n % 100))
		if n > 50_000 && n%3 == 0 {
			b.Null()
		} else {
			b.Long(int64(n) << 8)
		}
		b.Float(float32(n) / 4)
		b.Double(-float64(n))
		err = b.EndRow()
	}
	return err
}

func numbersOf(narrow, wide datatable.Column) datatable.Schema {
	return datatable.Schema{narrow, wide, {Type: datatable.TypeFloat}, {Type: datatable.TypeDouble}}
}

func TestALongResultOfNumbersEqualsItsTable(t *testing.T) {
	var schema atomic.Pointer[datatable.Schema]
	client, _ := serveWith(t, new(flightserver.Service), sched.Config{BlockBytes: 256 << 10}, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return writeNumbers(res.Rows(*schema.Load()))
	})
	logical := func(kind datatable.Kind, unit time.Duration) datatable.Column {
		return datatable.Logical{Kind: kind, Unit: unit}.Column("c")
	}
	for _, columns := range []datatable.Schema{
		numbersOf(datatable.Column{Type: datatable.TypeInt, NotNull: true}, datatable.Column{Type: datatable.TypeLong}),
		numbersOf(logical(datatable.KindDate, 0), datatable.Column{Type: datatable.TypeTimestamp}),
		numbersOf(logical(datatable.KindDate, 0), logical(datatable.KindDuration, time.Second)),
		numbersOf(logical(datatable.KindInt8, 0), logical(datatable.KindUint32, 0)), // which Arrow stores otherwise
	} {
		schema.Store(&columns)
		want, err := arrowtable.Batch(tabletest.Build(t, columns, writeNumbers))
		require.NoError(t, err)
		for _, compression := range []string{"", "lz4"} {
			reader, err := client.DoGet(metadata.AppendToOutgoingContext(t.Context(), "tablewire-compression", compression), &flight.Ticket{Ticket: []byte("q")})
			require.NoError(t, err)
			var rows int64
			var inColumns bool // whose batches fill whole pages
			for ; reader.Next(); rows += reader.RecordBatch().NumRows() {
				inColumns = inColumns || reader.RecordBatch().NumRows() == 2*4096
				requireSame(t, want.NewSlice(rows, rows+reader.RecordBatch().NumRows()), reader.RecordBatch())
			}
			require.NoError(t, reader.Err())
			assert.Equal(t, want.NumRows(), rows)
			assert.Equal(t, compression == "" && columns[0].Logical.Kind != datatable.KindInt8, inColumns)
			reader.Release()
		}
	}
}

func requireSame(t *testing.T, want, got arrow.RecordBatch) {
	for i, column := range got.Columns() {
		require.NoError(t, array.ValidateFull(column))
		require.True(t, array.Equal(want.Column(i), column), "column %d, %v", i, column.DataType())
	}
}

func TestAnExceptionInALongResultOfNumbersIsAnError(t *testing.T) {
	client, _ := serveWith(t, new(flightserver.Service), sched.Config{BlockBytes: 256 << 10}, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		b := res.Rows(numbersOf(datatable.Column{Type: datatable.TypeInt}, datatable.Column{Type: datatable.TypeLong}))
		notes := datatable.Notes{Exceptions: []datatable.Exception{{Code: datatable.CodeUnknown, Message: "a segment is missing"}}}
		return errors.Join(writeNumbers(b), b.SetNotes(notes), b.Flush())
	})
	_, err := fetch(t.Context(), client, []byte("q"))
	assert.ErrorContains(t, err, "a segment is missing")
}

func TestALateNullInAColumnThatPromisedNoneIsAnError(t *testing.T) {
	client, _ := serveWith(t, new(flightserver.Service), sched.Config{BlockBytes: 256 << 10}, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		columns := numbersOf(datatable.Column{Type: datatable.TypeInt}, datatable.Column{Name: "id", Type: datatable.TypeLong, NotNull: true})
		b := res.Rows(columns)
		b.Int(1)
		b.Long(1)
		b.Float(1)
		b.Double(1)
		_, _ = b.EndRow(), b.Flush() // an error stays in b
		columns[1].NotNull = false
		return writeNumbers(res.Rows(columns))
	})
	_, err := fetch(t.Context(), client, []byte("q"))
	assertStatus(t, err, codes.Unknown, `column 1 ("id"): it has a null`)
}
