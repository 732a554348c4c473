package datatable_test

import (
	"context"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
)

// FuzzDecode checks that any bytes are refused as malformed, or are a table whose
// cells are the same through every reader, in any segments, and once copied.
func FuzzDecode(f *testing.F) {
	for _, wire := range smallVectors(f) {
		for column := range uint8(wordAt(wire, columnsField) + 1) {
			f.Add(wire, column, 5*column, column)
		}
	}
	f.Fuzz(func(t *testing.T, wire []byte, odd, even, scanned uint8) {
		table, err := decodeBytes(wire)
		defer table.Release()
		var want [][]string
		if err == nil {
			want = cellsOf(t, table)
		}
		require.Equal(t, err, checkAsJSON(t, databuffer.Wrap(wire)))

		for _, sizes := range [][]int{{1}, {1 + int(odd), 1 + int(even)}} {
			pieces := databuffertest.Split(wire, sizes...)
			outline, peekErr := datatable.Peek(pieces)
			split, splitErr := datatable.Decode(pieces)
			pieces.Release()
			require.Equal(t, err, splitErr)
			if err != nil {
				continue
			}
			require.NoError(t, peekErr)
			require.Equal(t, datatable.Outline{Notes: table.Notes(), Rows: table.Rows(), HasSchema: table.HasSchema()}, outline)
			require.Equal(t, table.Schema(), split.Schema())
			requireCells(t, want, split)
			checkCopy(t, split, want, int(scanned))
			split.Release()
		}
	})
}

// checkCopy scans a copy, because Scan needs a column whose name is known.
func checkCopy(t *testing.T, source *datatable.Table, want [][]string, scanned int) {
	schema := source.Schema()
	if len(schema) == 0 {
		return
	}
	for i := range schema {
		schema[i].Name = ""
	}
	scanned %= len(schema)
	schema[scanned].Name = "cell"

	var budget databuffer.Budget
	defer func() { require.Zero(t, budget.InUse()) }()
	b := datatable.NewBuilder(databuffer.WithAccount(context.Background(), &budget), schema, datatable.Options{})
	defer b.Release()
	_ = b.AppendRange(source, 0, source.Rows()/2)
	err := b.AppendRange(source, source.Rows()/2, source.Rows())
	for i, column := range schema {
		invalid := slices.ContainsFunc(want[i], func(cell string) bool { return !utf8.ValidString(cell) })
		if invalid && column.Type != datatable.TypeMap { // a map is copied as it is encoded
			require.ErrorContains(t, err, "not valid UTF-8")
			return
		}
	}
	require.NoError(t, err)
	copied := mustDecode(t, finish(t, b))
	requireCells(t, want, copied)
	require.Equal(t, want[scanned], readersOf[schema[scanned].Type].scan(t, copied))

	// A conversion may fail, but only with an error that names the column.
	scanAs[int8](t, copied)
	scanAs[string](t, copied)
	scanAs[time.Time](t, copied)
	scanAs[big.Rat](t, copied)
	scanAs[[]int](t, copied)
}

func scanAs[T any](t *testing.T, table *datatable.Table) {
	for _, err := range datatable.Scan[struct{ Cell *T }](table) {
		if err != nil {
			require.ErrorContains(t, err, `("cell")`)
		}
	}
}

func requireCells(t *testing.T, want [][]string, table *datatable.Table) {
	for column, cells := range cellsOf(t, table) {
		require.Len(t, cells, len(want[column]))
		for row, cell := range cells {
			if cell != want[column][row] {
				t.Fatalf("row %d, column %d: got %.200q, want %.200q", row, column, cell, want[column][row])
			}
		}
	}
}

// cellsOf returns each column's cells as text, in which a NaN equals itself.
func cellsOf(t *testing.T, table *datatable.Table) (columns [][]string) {
	for i, column := range table.Schema() {
		columns = append(columns, readersOf[column.Type].read(t, table, i))
	}
	return columns
}

const nullCell = "null"

func cellText[T any](value T) string { return fmt.Sprint("=", value) }

type columnReaders struct {
	read func(t *testing.T, table *datatable.Table, column int) []string
	scan func(t *testing.T, table *datatable.Table) []string
}

var readersOf = map[datatable.Type]columnReaders{
	datatable.TypeInt: readersAs[int32](), datatable.TypeIntArray: readersAs[[]int32](),
	datatable.TypeLong: readersAs[int64](), datatable.TypeLongArray: readersAs[[]int64](),
	datatable.TypeFloat: readersAs[float32](), datatable.TypeFloatArray: readersAs[[]float32](),
	datatable.TypeDouble: readersAs[float64](), datatable.TypeDoubleArray: readersAs[[]float64](),
	datatable.TypeBoolean: readersAs[bool](), datatable.TypeBooleanArray: readersAs[[]bool](),
	datatable.TypeTimestamp: readersAs[time.Time](), datatable.TypeTimestampArray: readersAs[[]time.Time](),
	datatable.TypeString: readersAs[string](), datatable.TypeStringArray: readersAs[[]string](),
	datatable.TypeBytes: readersAs[[]byte](), datatable.TypeBytesArray: readersAs[[][]byte](),
	datatable.TypeUUID: readersAs[datatable.UUID](), datatable.TypeUUIDArray: readersAs[[]datatable.UUID](),
	datatable.TypeBigDecimal: readersAs[datatable.Decimal](), datatable.TypeBigDecimalArray: readersAs[[]datatable.Decimal](),
	datatable.TypeJSON: readersAs[string](), datatable.TypeMap: readersAs[datatable.Map](),
	datatable.TypeObject: readersAs[datatable.Object](), datatable.TypeUnknown: readersAs[int32](),
}

func readersAs[T datatable.Value]() columnReaders { return columnReaders{readColumn[T], scanColumn[T]} }

func readColumn[T datatable.Value](t *testing.T, table *datatable.Table, column int) []string {
	reader, err := datatable.Read[T](table, column)
	require.NoError(t, err)
	cells := readEveryWay(t, reader, cellText[T])

	var asOwned func(datatable.Borrowed) string
	switch any(reader).(type) {
	case *datatable.Reader[string]:
		asOwned = func(v datatable.Borrowed) string { return cellText(string(v)) }
	case *datatable.Reader[[]byte]:
		asOwned = func(v datatable.Borrowed) string { return cellText([]byte(v)) }
	default:
		return cells
	}
	borrowed, err := datatable.ReadBorrowed(table, column)
	require.NoError(t, err)
	require.True(t, slices.Equal(cells, readEveryWay(t, borrowed, asOwned)), "column %d differs when it is borrowed", column)
	return cells
}

func readEveryWay[T any](t *testing.T, reader *datatable.Reader[T], text func(T) string) (cells []string) {
	batch := make([]T, 3) // used again, so that a cell is read over an earlier one
	for row, value := range reader.All() {
		if row%len(batch) == 0 {
			reader.Fill(batch, row)
		}
		cell, filled := text(value), batch[row%len(batch)]
		if !reflect.DeepEqual(value, filled) && cell != text(filled) {
			t.Fatalf("row %d: All gives %.200q, and Fill %.200q", row, cell, text(filled))
		}
		if reader.IsNull(row) {
			require.Zero(t, value)
			cell = nullCell
		}
		cells = append(cells, cell)
	}
	return cells
}

func scanColumn[T datatable.Value](t *testing.T, table *datatable.Table) (cells []string) {
	for record, err := range datatable.Scan[struct{ Cell *T }](table) {
		require.NoError(t, err)
		if record.Cell == nil {
			cells = append(cells, nullCell)
		} else {
			cells = append(cells, cellText(*record.Cell))
		}
	}
	return cells
}
