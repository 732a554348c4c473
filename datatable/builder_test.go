package datatable_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
)

func TestMisuseNamesRowAndColumn(t *testing.T) {
	databuffertest.CheckLeaks(t)
	one, farFuture := datatable.Values([]int32{1}), time.Unix(1<<60, 0)
	row := func(cells func(*builder)) func(*builder) error {
		return func(b *builder) error { b.Int(1); cells(b); return b.EndRow() }
	}
	columns := func(vectors ...datatable.Vector) func(*builder) error {
		return func(b *builder) error { return b.AppendColumns(vectors...) }
	}
	const c1 = `, column 1 ("c1"): `
	for _, c := range []struct {
		typ    datatable.Type
		misuse func(*builder) error
		want   string
	}{
		{datatable.TypeLong, row(func(b *builder) { b.Int(1) }), c1 + "got INT, want LONG"},
		{datatable.TypeLong, row(func(b *builder) { b.String(""); b.Long(1) }), c1 + "got STRING, want LONG"},
		{datatable.TypeLong, row(func(b *builder) { b.Timestamp(time.Time{}) }), c1 + "got TIMESTAMP, want LONG"},
		{datatable.TypeUnknown, row(func(b *builder) { b.Long(1) }), c1 + "got LONG, want UNKNOWN"},
		{datatable.TypeLong, row(func(*builder) {}), c1 + "the row ended without this cell"},
		{datatable.TypeLong, row(func(b *builder) { b.Long(1); b.Long(2) }), ", column 2: an extra cell"},
		{datatable.TypeLong, row(func(b *builder) { b.Long(1); b.Null() }), ", column 2: an extra cell"},
		{datatable.TypeString, row(func(b *builder) { b.String("\xff") }), c1 + "the text is not valid UTF-8"},
		{datatable.TypeStringArray, row(func(b *builder) { b.StringArray([]string{"", "\xff"}) }), c1 + "the text is not valid UTF-8"},
		{datatable.TypeTimestamp, row(func(b *builder) { b.Timestamp(farFuture) }), c1 + "the year"},
		{datatable.TypeTimestampArray, row(func(b *builder) { b.TimestampArray([]time.Time{farFuture}) }), c1 + "the year"},
		{datatable.TypeMap, row(func(b *builder) { b.Map(datatable.Map{"k": []byte("{")}) }), c1 + `map key "k"`},
		{datatable.TypeObject, row(func(b *builder) { b.Object(datatable.Object{}) }), c1 + "an empty payload"},
		{datatable.TypeLong, func(b *builder) error { b.Int(1); b.Long(1); _, err := b.Finish(); return err }, c1 + "the row was begun"},
		{datatable.TypeLong, func(b *builder) error { b.Int(1); return b.AppendColumns() }, c1 + "the row was begun"},
		{datatable.TypeLong, columns(one), ": got 1 vectors for 2 columns"},
		{datatable.TypeLong, columns(one, one), c1 + "the vector does not hold LONG values"},
		{datatable.TypeLong, columns(one, datatable.Vector{}), c1 + "the vector does not hold LONG values"},
		{datatable.TypeLong, columns(one, datatable.Nulls(2)), c1 + "got 2 values, but 1 for the first column"},
		{datatable.TypeInt, columns(one, one.WithNulls([]bool{})), c1 + "got 0 null marks for 1 values"},
		{datatable.TypeString, columns(one, datatable.Values([]string{"\xff"})), c1 + "the text is not valid UTF-8"},
		{datatable.TypeString, columns(one, datatable.Dictionary([]string{""}, []int32{-1})), c1 + "id -1 is outside the dictionary"},
	} {
		for _, goodRows := range []int{0, 5, 5000} {
			discard := func(block *databuffer.Buffer) error { block.Release(); return nil }
			b := newBuilder(t, datatable.Options{Emit: discard, BlockBytes: page}, datatable.TypeInt, c.typ)
			require.NoError(t, b.AppendColumns(datatable.Nulls(goodRows), datatable.Nulls(goodRows)))
			err := c.misuse(b)
			require.ErrorContains(t, err, fmt.Sprint("datatable: row ", goodRows, c.want))

			b.Null()
			b.Null()
			require.Equal(t, err, b.EndRow(), "the first error stays")
			buf, finishErr := b.Finish()
			require.Nil(t, buf)
			require.Equal(t, err, finishErr)
		}
	}
}

func TestBadValueInAVectorNamesItsOwnRow(t *testing.T) {
	values := make([]string, 9000)
	values[8765] = "\xff"
	b := newBuilder(t, datatable.Options{}, datatable.TypeString)
	require.ErrorContains(t, b.AppendColumns(datatable.Values(values)), "row 8765, column 0")
}

func TestBadSchemaIsRefused(t *testing.T) {
	for want, column := range map[string]datatable.Column{
		"has no valid type":  {Name: "a"},
		"is not valid UTF-8": {Name: "\xff", Type: datatable.TypeInt},
	} {
		b := datatable.NewBuilder(t.Context(), datatable.Schema{column}, datatable.Options{})
		b.Null()
		require.ErrorContains(t, b.EndRow(), want)
	}
}

func TestEndedBuilderNeverTouchesAFreedPage(t *testing.T) {
	databuffertest.CheckLeaks(t)
	addRow := func(b *builder) error {
		b.Long(-1)
		b.String("text")
		b.Bytes([]byte("bytes"))
		return b.EndRow()
	}
	for name, end := range map[string]func(*builder){
		"Finish":             func(b *builder) { finish(t, b) },
		"Release":            (*builder).Release,
		"Release in mid-row": func(b *builder) { b.Long(1); b.Release() },
		"failed Finish":      func(b *builder) { b.Int(1); _, _ = b.Finish() },
		"failed Emit":        func(b *builder) { require.Error(t, b.Flush()) },
	} {
		refuse := func(block *databuffer.Buffer) error { block.Release(); return errors.New("client gone") }
		b := newBuilder(t, datatable.Options{Emit: refuse}, datatable.TypeLong, datatable.TypeString, datatable.TypeBytes)
		for range 3 {
			require.NoError(t, addRow(b))
		}
		end(b)

		var nextOwner databuffer.Writer
		_, err := nextOwner.Write(make([]byte, 16*page))
		require.NoError(t, err)
		held := databuffer.PagesInUse()
		require.Error(t, addRow(b), name)
		require.Error(t, b.AppendColumns(datatable.Nulls(1), datatable.Nulls(1), datatable.Nulls(1)), name)
		require.Error(t, b.Flush(), name)
		require.Error(t, b.SetNotes(datatable.Notes{}), name)
		require.Equal(t, held, databuffer.PagesInUse(), name)
		buf := nextOwner.Finish()
		require.True(t, bytes.Equal(make([]byte, 16*page), buf.Bytes()), name)
		buf.Release()
	}
}

func TestRowsWiderThanAPage(t *testing.T) {
	databuffertest.CheckLeaks(t)
	const columns = page/8 + 100
	b := newBuilder(t, datatable.Options{}, slices.Repeat([]datatable.Type{datatable.TypeLong}, columns)...)
	vectors := make([]datatable.Vector, columns)
	for i := range int64(columns) {
		b.Long(i)
		vectors[i] = datatable.Values([]int64{-i, 2 * i})
	}
	require.NoError(t, b.EndRow())
	require.NoError(t, b.AppendColumns(vectors...))
	table := mustDecode(t, finish(t, b))
	for i := range int64(columns) {
		require.Equal(t, []int64{i, -i, 2 * i}, readAll[int64](t, table, int(i)))
	}
}

func TestCanonicalNaNHasJavasBits(t *testing.T) {
	b := newBuilder(t, datatable.Options{Canonical: true}, datatable.TypeFloat, datatable.TypeDouble)
	require.NoError(t, b.AppendColumns(datatable.Values([]float32{math.Float32frombits(0xFFC00001)}), datatable.Values([]float64{math.NaN()})))
	table := mustDecode(t, finish(t, b))
	require.Equal(t, uint32(0x7FC00000), math.Float32bits(readAll[float32](t, table, 0)[0]))
	require.Equal(t, uint64(0x7FF8000000000000), math.Float64bits(readAll[float64](t, table, 1)[0]))
}

func TestManyDistinctStrings(t *testing.T) {
	databuffertest.CheckLeaks(t)
	// The long ones outnumber what the index holds, and the short ones make a column give up on sharing.
	const distinct = 140_000
	long, short := make([]string, distinct), make([]string, distinct)
	for i := range long {
		long[i], short[i] = fmt.Sprintf("%070d", i), fmt.Sprint(i)
	}
	for _, canonical := range []bool{false, true} {
		b := newBuilder(t, datatable.Options{Canonical: canonical}, datatable.TypeString, datatable.TypeString)
		for range 2 {
			require.NoError(t, b.AppendColumns(datatable.Values(long), datatable.Values(short)))
		}
		late := []string{strings.Repeat("z", 70), strings.Repeat("z", 70)}
		require.NoError(t, b.AppendColumns(datatable.Values(late), datatable.Values(late)))
		wire := finish(t, b)
		table := mustDecode(t, wire)
		require.True(t, slices.Equal(slices.Concat(long, long, late), readAll[string](t, table, 0)))
		require.True(t, slices.Equal(slices.Concat(short, short, late), readAll[string](t, table, 1)))
		require.Equal(t, canonical, bytes.Count(wire, []byte(long[1])) == 1)
		require.Equal(t, 1, bytes.Count(wire, []byte(late[0])), "a full index still finds recent repeats")
	}
}

func TestBlocksAreCutNearTheirSize(t *testing.T) {
	databuffertest.CheckLeaks(t)
	const rows, blockBytes = 3000, 256 << 10
	values := slices.Repeat([][]byte{[]byte(strings.Repeat("x", 1000))}, rows)
	for name, fill := range map[string]func(*builder){
		"rows": func(b *builder) {
			for _, v := range values {
				b.Bytes(v)
				require.NoError(t, b.EndRow())
			}
		},
		"columns": func(b *builder) { require.NoError(t, b.AppendColumns(datatable.Values(values))) },
	} {
		var sizes []int
		b := newBuilder(t, datatable.Options{BlockBytes: blockBytes, Emit: func(block *databuffer.Buffer) error {
			sizes = append(sizes, block.Len())
			block.Release()
			return nil
		}}, datatable.TypeBytes)
		fill(b)
		require.GreaterOrEqual(t, slices.Min(sizes), blockBytes, name)
		require.LessOrEqual(t, slices.Max(sizes), blockBytes+blockBytes/8+page, name)

		b.Null()
		require.NoError(t, b.EndRow())
		full := len(sizes)
		require.Positive(t, b.Pending())
		require.NoError(t, errors.Join(b.Flush(), b.Flush()))
		require.Len(t, sizes, full+1)
		require.Zero(t, mustDecode(t, finish(t, b)).Rows())
	}
}
