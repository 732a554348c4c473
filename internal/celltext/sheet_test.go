package celltext

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/datatable"
)

func tableOf(t require.TestingT, schema datatable.Schema, vectors ...datatable.Vector) *datatable.Table {
	b := datatable.NewBuilder(context.Background(), schema, datatable.Options{})
	defer b.Release()
	require.NoError(t, b.AppendColumns(vectors...))
	buf, err := b.Finish()
	require.NoError(t, err)
	defer buf.Release()
	table, err := datatable.Decode(buf)
	require.NoError(t, err)
	return table
}

// requireSheetAgrees prints the vectors as JSON, and compares that with their cells spelled one at a time.
func requireSheetAgrees(t require.TestingT, schema datatable.Schema, vectors ...datatable.Vector) {
	table := tableOf(t, schema, vectors...)
	defer table.Release()

	var labels []string
	for _, c := range schema {
		labels = append(labels, c.Name+":")
	}
	var got bytes.Buffer
	p := Printer{Out: &got}
	require.NoError(t, p.Print(table, func() *Format { return JSON("{", "}\n", "", labels) }))

	columns, err := OpenAll(table, schema, Stored)
	require.NoError(t, err)
	for row := range table.Rows() {
		want := []byte{'{'}
		for i := range columns {
			want = columns[i].AppendJSON(append(AppendComma(want, i), labels[i]...), row)
		}
		line, _ := got.ReadString('\n')
		require.Equal(t, string(want)+"}\n", line, "row %d", row)
	}
	require.Zero(t, got.Len())
}

func TestEveryNearDateIsDraftedAsItIsSpelled(t *testing.T) {
	days := []int32{math.MinInt32, math.MaxInt32}
	for day := int32(firstDay - 2000); day < firstDay+cycles*cycleDays+2000; day++ {
		days = append(days, day)
	}
	requireSheetAgrees(t, datatable.Schema{datatable.Logical{Kind: datatable.KindDate}.Column("d")}, datatable.Values(days))
	require.Equal(t, "1904-01-01", dateOf(firstDay).Format(time.DateOnly))
}

func TestAnyCharacterAtAnyPlaceIsDraftedAsItIsSpelled(t *testing.T) {
	texts := []string{""}
	for length := range len(draft{}) + 1 {
		for at := range length + 1 {
			for _, c := range "\x00\x1f !\"#[\\]~\x7f\u0080é€" {
				texts = append(texts, strings.Repeat("a", at)+string(c)+strings.Repeat("z", length-at))
			}
		}
	}
	requireSheetAgrees(t, datatable.Schema{{Name: "s", Type: datatable.TypeString}}, datatable.Values(texts))
}

func TestAUUIDIsSpelledAsItsString(t *testing.T) {
	u := datatable.UUID{0: 0xA1, 3: 2, 4: 3, 7: 4, 8: 5, 10: 6, 15: 0xF7}
	require.Equal(t, u.String(), string(appendUUID(nil, u)))
}

// A server pauses an export, and learns that its client has gone, only when it writes.
func TestLongDecimalsAreNotSpelledAheadOfWriting(t *testing.T) {
	schema := datatable.Schema{{Name: "d", Type: datatable.TypeBigDecimal}}
	long := datatable.Decimal{Unscaled: new(big.Int).Lsh(big.NewInt(1), 4*flushBytes)}
	allocations := func(style Style, rows int) float64 {
		table := tableOf(t, schema, datatable.Values(slices.Repeat([]datatable.Decimal{long}, rows)))
		defer table.Release()
		_, gone := io.Pipe()
		require.NoError(t, gone.Close())
		return testing.AllocsPerRun(1, func() {
			p := Printer{Out: gone, Style: style}
			require.ErrorIs(t, p.Print(table, func() *Format { return JSON("", "\n", "", nil) }), io.ErrClosedPipe)
		})
	}
	for _, style := range []Style{Stored, Readable} {
		require.Less(t, allocations(style, sheetRows), 3*allocations(style, 1))
	}
}

func TestAnyTableIsDraftedAsItIsSpelled(t *testing.T) {
	decimal := rapid.Custom(func(t *rapid.T) datatable.Decimal128 {
		return datatable.NewDecimal128(rapid.Int64().Draw(t, "unscaled"), rapid.Int16Range(0, 70).Draw(t, "scale"))
	})
	money := rapid.Map(rapid.Int64Range(-1e9, 1e9), func(n int64) datatable.Decimal128 { return datatable.NewDecimal128(n, 7) })
	double := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(-1)}))
	kinds := []func(t *rapid.T, rows int) (datatable.Column, datatable.Vector){
		drawColumn(datatable.Column{Type: datatable.TypeInt}, rapid.Int32()),
		drawColumn(datatable.Column{Type: datatable.TypeLong}, rapid.Int64()),
		drawColumn(datatable.Column{Type: datatable.TypeDouble}, double),
		drawColumn(datatable.Column{Type: datatable.TypeBoolean}, rapid.Bool()),
		drawColumn(datatable.Column{Type: datatable.TypeString}, rapid.String()),
		drawColumn(datatable.Column{Type: datatable.TypeBytes}, rapid.SliceOfN(rapid.Byte(), 0, 40)),
		drawColumn(datatable.Column{Type: datatable.TypeIntArray}, rapid.SliceOf(rapid.Int32())),
		drawColumn(datatable.Column{Type: datatable.TypeBigDecimal}, decimal),
		drawColumn(datatable.Logical{Kind: datatable.KindDecimal, Precision: 20, Scale: 7}.Column(""), money),
	}
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.IntRange(0, 3*sheetRows).Draw(t, "rows")
		var schema datatable.Schema
		var vectors []datatable.Vector
		for i := range rapid.IntRange(1, 20).Draw(t, "columns") {
			column, vector := kinds[rapid.IntRange(0, len(kinds)-1).Draw(t, "kind")](t, rows)
			column.Name = fmt.Sprint(strings.Repeat("n", rapid.IntRange(0, 40).Draw(t, "name")), i)
			schema, vectors = append(schema, column), append(vectors, vector)
		}
		requireSheetAgrees(t, schema, vectors...)
	})
}

func drawColumn[T datatable.Value](c datatable.Column, value *rapid.Generator[T]) func(*rapid.T, int) (datatable.Column, datatable.Vector) {
	return func(t *rapid.T, rows int) (datatable.Column, datatable.Vector) {
		values, nulls := rapid.SliceOfN(value, rows, rows).Draw(t, "values"), rapid.SliceOfN(rapid.Bool(), rows, rows).Draw(t, "nulls")
		return c, datatable.Values(values).WithNulls(nulls)
	}
}

func TestRepeatedTextIsDraftedAsItIsSpelledInEachTable(t *testing.T) {
	schema := datatable.Schema{{Name: "a", Type: datatable.TypeString}, {Name: "b", Type: datatable.TypeJSON}}
	rapid.Check(t, func(t *rapid.T) {
		var got, want bytes.Buffer
		p := Printer{Out: &got}
		for range 2 { // whose ids stand for other texts
			words := rapid.SliceOfN(rapid.StringN(0, 70, -1), 1, 5).Draw(t, "words")
			unique, nullGap := rapid.Bool().Draw(t, "unique"), rapid.IntRange(1, 9).Draw(t, "null gap")
			var a, b []string
			var nulls []bool
			for row := range 2 * len(phrasebook{}) {
				a, b, nulls = append(a, words[row%len(words)]), append(b, words[row/7%len(words)]), append(nulls, row%nullGap == 0)
				if unique {
					b[row] += strconv.Itoa(row)
				}
				if nulls[row] {
					want.WriteString("null")
				} else {
					want.Write(AppendString(nil, a[row]))
				}
				fmt.Fprintf(&want, ",%s\n", AppendString(nil, b[row]))
			}
			table := tableOf(t, schema, datatable.Values(a).WithNulls(nulls), datatable.Values(b))
			require.NoError(t, p.Print(table, func() *Format { return JSON("", "\n", "", nil) }))
			table.Release()
		}
		require.Equal(t, want.String(), got.String())
	})
}
