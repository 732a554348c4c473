package datatable_test

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/tablejson"
)

func logical(t require.TestingT, text string) datatable.Column {
	l, err := datatable.ParseLogical(text)
	require.NoError(t, err)
	return l.Column("cell")
}

// columnOf serializes one column.
func columnOf[T datatable.Value](c datatable.Column, values ...T) ([]byte, error) {
	b := datatable.NewBuilder(context.Background(), datatable.Schema{c}, datatable.Options{})
	_ = b.AppendColumns(datatable.Values(values))
	buf, err := b.Finish()
	if err != nil {
		return nil, err
	}
	defer buf.Release()
	return buf.Bytes(), nil
}

func mustColumn[T datatable.Value](t *testing.T, c datatable.Column, values ...T) []byte {
	wire, err := columnOf(c, values...)
	require.NoError(t, err)
	return wire
}

const noteMagic = "TWLOGIC1"

func withoutNote(wire []byte) []byte { return wire[:bytes.LastIndex(wire, []byte(noteMagic))] }

func asJSON(t *testing.T, table *datatable.Table) string {
	var text strings.Builder
	w := tablejson.NewWriter(&text)
	require.NoError(t, w.Write(table))
	require.NoError(t, w.Close())
	return text.String()
}

// means checks one value in every way that it can be read, and what a reader that skips the note sees.
func means[T, Plain datatable.Value](t *testing.T, typ string, value T, plain Plain, spelled string) {
	t.Run(typ+"/"+spelled, func(t *testing.T) {
		databuffertest.CheckLeaks(t)
		column := logical(t, typ)
		wire := mustColumn(t, column, value)
		table := mustDecode(t, wire)
		assert.Equal(t, datatable.Schema{column}, table.Schema())
		assert.Equal(t, []T{value}, readAll[T](t, table, 0))
		assert.Equal(t, []string{cellText(value)}, scanColumn[T](t, table))
		rows, err := datatable.ReadRows(table)
		require.NoError(t, err)
		assert.Equal(t, cellText(value), cellText(rows.At(0)[0]))

		assert.Equal(t, mustColumn(t, datatable.Column{Name: "cell", Type: column.Type}, plain), withoutNote(wire))

		document := asJSON(t, table)
		assert.Contains(t, document, "\n["+spelled+"]")
		parsed, err := tablejson.Parse(strings.NewReader(document))
		require.NoError(t, err)
		defer parsed.Release()
		assert.Equal(t, wire, parsed.Bytes())
	})
}

func TestLogicalTypesHoldTheirValues(t *testing.T) {
	at := time.Date(1969, 12, 31, 23, 59, 59, 0, time.UTC)
	means(t, "date", at.Truncate(24*time.Hour), int32(-1), `"1969-12-31"`)
	means(t, "date", time.Date(5881580, 7, 11, 0, 0, 0, 0, time.UTC), int32(math.MaxInt32), `"5881580-07-11"`)
	means(t, "timestamp(s)", at, int64(-1), `"1969-12-31T23:59:59"`)
	means(t, "timestamp(ms,+02:00)", at.Add(time.Millisecond), int64(-999), `"1969-12-31T23:59:59.001Z"`)
	means(t, "timestamp(us)", at.Add(time.Microsecond), int64(-999_999), `"1969-12-31T23:59:59.000001"`)
	means(t, "timestamp(ns,UTC)", time.Unix(0, math.MinInt64).UTC(), int64(math.MinInt64), `"1677-09-21T00:12:43.145224192Z"`)
	means(t, "timestamp(ns,UTC)", time.Unix(0, math.MaxInt64).UTC(), int64(math.MaxInt64), `"2262-04-11T23:47:16.854775807Z"`)
	means(t, "time(us)", 24*time.Hour, int64(86_400e6), `"24:00:00.000000"`)
	means(t, "duration(ms)", -838*time.Hour, int64(-838*3600e3), `"-838:00:00.000"`)
	means(t, "decimal(15,2)", datatable.NewDecimal128(-5, 2), datatable.NewDecimal128(-5, 2), `"-0.05"`)
	means(t, "int8", int8(math.MinInt8), int32(math.MinInt8), "-128")
	means(t, "int16", int16(math.MaxInt16), int32(math.MaxInt16), "32767")
	means(t, "uint8", uint8(math.MaxUint8), int32(math.MaxUint8), "255")
	means(t, "uint16", uint16(math.MaxUint16), int32(math.MaxUint16), "65535")
	means(t, "uint32", uint32(math.MaxUint32), int64(math.MaxUint32), "4294967295")
	means(t, "uint64", uint64(math.MaxUint64), datatable.Decimal128{Lo: math.MaxUint64}, "18446744073709551615")
}

func TestWallClocksIgnoreTheLocation(t *testing.T) {
	late := time.Date(2024, 2, 29, 23, 30, 0, 0, time.FixedZone("", -5*3600))
	for typ, want := range map[string]time.Time{
		"date":              time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC),
		"timestamp(us)":     time.Date(2024, 2, 29, 23, 30, 0, 0, time.UTC),
		"timestamp(us,UTC)": late.UTC(),
	} {
		assert.Equal(t, []time.Time{want}, readAll[time.Time](t, mustDecode(t, mustColumn(t, logical(t, typ), late)), 0), typ)
	}
}

func refuses[T datatable.Value](t *testing.T, typ string, value T, cause string) {
	t.Helper()
	_, err := columnOf(logical(t, typ), value)
	require.ErrorContains(t, err, `row 0, column 0 ("cell"): `+cause)
}

func TestValuesOutsideALogicalTypeAreRefused(t *testing.T) {
	databuffertest.CheckLeaks(t)
	refuses(t, "int8", int32(128), "128 is out of range for int8")
	refuses(t, "uint32", int64(-1), "-1 is out of range")
	refuses(t, "time(ms)", 25*time.Hour, "90000000 is out of range")
	refuses(t, "uint64", datatable.NewDecimal128(-1, 0), "-1 does not fit")
	refuses(t, "decimal(3,1)", datatable.NewDecimal128(1000, 1), "100.0 does not fit")
	refuses(t, "decimal(3,1)", datatable.NewDecimal128(105, 2), "1.05 does not fit")
	refuses(t, "decimal(3,1)", datatable.NewDecimal128(1, math.MinInt16), "1E+32768 does not fit")
	refuses(t, "timestamp(ns)", time.Time{}, "the year 1 does not fit")
	refuses(t, "timestamp(ns)", time.Unix(0, math.MaxInt64).Add(1), "the year 2262 does not fit")
	refuses(t, "timestamp(ns)", time.Unix(0, math.MinInt64).Add(-1), "the year 1677 does not fit")
	refuses(t, "date", time.Date(6e6, 1, 1, 0, 0, 0, 0, time.UTC), "the year 6000000 does not fit")

	far := make([]int32, 10_000)
	far[9000] = 300
	_, err := columnOf(logical(t, "uint8"), far...)
	require.ErrorContains(t, err, "row 9000, ")

	b := datatable.NewBuilder(t.Context(), datatable.Schema{{Name: "id", Type: datatable.TypeInt, NotNull: true}}, datatable.Options{})
	defer b.Release()
	b.Null()
	require.ErrorContains(t, b.EndRow(), `("id"): the column is NotNull`)
}

func TestDecimalsTakeTheColumnsScale(t *testing.T) {
	wire := mustColumn(t, logical(t, "decimal(5,2)"), datatable.NewDecimal128(15, 1), datatable.NewDecimal128(2500, 3))
	assert.Equal(t, []datatable.Decimal128{datatable.NewDecimal128(150, 2), datatable.NewDecimal128(250, 2)}, readAll[datatable.Decimal128](t, mustDecode(t, wire), 0))
}

func TestBadLogicalTypesNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"datetime": "use date", "time": "its unit", "time(h)": "its unit", "time(us": "not closed", "date(us)": "does not have",
		"decimal(5)": "a precision and a scale", "decimal(0,0)": "its precision", "time(us,UTC)": "does not have", "timestamp(us,a b)": "its zone",
	} {
		_, err := datatable.ParseLogical(text)
		assert.ErrorContains(t, err, cause, text)
	}
	_, err := columnOf(datatable.Column{Type: datatable.TypeLong, Logical: datatable.Logical{Kind: datatable.KindDate}}, int64(1))
	assert.ErrorContains(t, err, "is LONG, but a date is stored as INT")
}

func TestAReaderRefusesWhatItsTypeCannotHold(t *testing.T) {
	note := mustColumn(t, logical(t, "int8"), int8(1))
	note = note[len(withoutNote(note)):]
	lying := mustDecode(t, append(mustColumn(t, datatable.Column{Name: "cell", Type: datatable.TypeInt}, int32(1), int32(300)), note...))
	_, err := datatable.Read[int8](lying, 0)
	require.ErrorContains(t, err, `row 1, column 0 ("cell")`)

	ages := mustDecode(t, mustColumn(t, logical(t, "duration(s)"), int64(1e10)))
	_, err = datatable.Read[time.Duration](ages, 0)
	require.ErrorContains(t, err, "out of range")

	for _, err := range datatable.Scan[struct{ Cell time.Duration }](mustDecode(t, mustColumn(t, logical(t, "timestamp(us)"), int64(1)))) {
		require.ErrorContains(t, err, "cannot be read into field Cell")
	}
}

func TestTheNoteSurvivesAndCounts(t *testing.T) {
	databuffertest.CheckLeaks(t)
	schema := datatable.Schema{logical(t, "timestamp(us)")}
	source := mustDecode(t, mustColumn(t, schema[0], make([]int64, 5000)...))

	blocks := 0
	b := datatable.NewBuilder(t.Context(), schemaOf(datatable.TypeLong), datatable.Options{BlockBytes: page, Emit: func(block *databuffer.Buffer) error {
		defer block.Release()
		stamped, err := datatable.Notes{Metadata: map[string]string{"requestId": "7"}}.Attach(block)
		require.NoError(t, err)
		defer stamped.Release()
		assert.Equal(t, schema[0].Logical, mustDecode(t, stamped.Bytes()).Schema()[0].Logical)
		blocks++
		return nil
	}})
	defer b.Release()
	require.NoError(t, b.AppendRange(source, 0, source.Rows()))
	assert.Equal(t, 2, blocks)
	require.ErrorContains(t, b.AppendRange(mustDecode(t, mustColumn(t, logical(t, "timestamp(ns)"), int64(1))), 0, 1), "got timestamp(ns), want timestamp(us)")

	for limit, fits := range map[int]bool{source.Size(): true, source.Size() - 1: false} {
		limited := datatable.NewBuilder(t.Context(), schema, datatable.Options{MaxBytes: int64(limit)})
		_ = limited.AppendRange(source, 0, source.Rows())
		table, err := limited.Finish()
		table.Release()
		assert.Equal(t, fits, err == nil)
	}
}

func TestBytesAfterTheMetadata(t *testing.T) {
	wire := mustColumn(t, logical(t, "date"), int32(1))
	plain := withoutNote(wire)
	assert.Zero(t, mustDecode(t, slices.Concat(plain, []byte("something else entirely"))).Schema()[0].Logical)
	assert.Equal(t, datatable.KindDate, mustDecode(t, slices.Concat(wire, []byte("more"))).Schema()[0].Logical.Kind)
	assert.Zero(t, mustDecode(t, bytes.Replace(wire, []byte("date"), []byte("soon"), 1)).Schema()[0].Logical, "a later release's kind")

	for cause, bad := range map[string][]byte{
		"a second table": slices.Concat(wire, wire),
		"logical types":  wire[:len(wire)-1],
		"does not store": slices.Concat(mustColumn(t, datatable.Column{Type: datatable.TypeLong}, int64(1)), wire[len(plain):]),
	} {
		_, err := decodeBytes(bad)
		require.ErrorIs(t, err, datatable.ErrMalformed)
		require.ErrorContains(t, err, cause)
	}
}

func TestCombine(t *testing.T) {
	micros, plain := logical(t, "timestamp(us)"), datatable.Column{Name: "cell", Type: datatable.TypeLong, NotNull: true}
	for _, pair := range [][2]datatable.Column{{micros, plain}, {plain, micros}} {
		combined, err := datatable.Schema{pair[0]}.Combine(datatable.Schema{pair[1]})
		require.NoError(t, err)
		assert.Equal(t, datatable.Schema{micros}, combined)
	}
	_, err := datatable.Schema{micros}.Combine(datatable.Schema{logical(t, "timestamp(ns)")})
	assert.ErrorContains(t, err, `from "cell" timestamp(us) to "cell" timestamp(ns)`)
}

// FuzzNote checks that any bytes after a table's metadata are refused, ignored, or give types that can be read and written again.
func FuzzNote(f *testing.F) {
	schema := datatable.Schema{logical(f, "uint8"), logical(f, "time(ms)"), logical(f, "decimal(9,2)"), logical(f, "timestamp(ms,UTC)")}
	schema[0].NotNull = true
	b := datatable.NewBuilder(context.Background(), schema, datatable.Options{})
	b.Int(200)
	b.Long(1e6)
	b.Uint64(7)
	b.Null()
	require.NoError(f, b.EndRow())
	wire := finish(f, b)
	plain := withoutNote(wire)
	f.Add(wire[len(plain):])
	f.Fuzz(func(t *testing.T, note []byte) {
		pieces := databuffertest.Split(slices.Concat(plain, note), 3)
		defer pieces.Release()
		table, err := datatable.Decode(pieces)
		if err != nil {
			require.ErrorIs(t, err, datatable.ErrMalformed)
			return
		}
		defer table.Release()
		if rows, err := datatable.ReadRows(table); err == nil {
			require.Len(t, rows.At(0), len(schema))
		}
		again := finish(t, datatable.NewBuilder(t.Context(), table.Schema(), datatable.Options{}))
		require.Equal(t, table.Schema(), mustDecode(t, again).Schema())
		stamped, err := datatable.Notes{}.Attach(pieces)
		require.NoError(t, err)
		defer stamped.Release()
		require.Equal(t, table.Schema(), mustDecode(t, stamped.Bytes()).Schema())
	})
}

func TestTheJSONFormDropsNothingOfACell(t *testing.T) {
	parse := func(typ, cell string) error {
		column := logical(t, typ)
		table, err := tablejson.Parse(strings.NewReader(
			`{"schema": [{"name": "c", "type": "` + column.Type.String() + `", "logical": "` + typ + `"}], "rows": [[` + cell + `]]}`))
		table.Release()
		return err
	}
	require.ErrorContains(t, parse("timestamp(us)", `"2024-01-01T00:00:00+02:00"`), "has no zone")
	require.ErrorContains(t, parse("date", `"2024-01-01T22:00:00-02:00"`), "has no zone")
	require.ErrorContains(t, parse("timestamp(ns,UTC)", `"2024-01-01T00:00:00,1234567891Z"`), "no finer")
	require.ErrorContains(t, parse("uint64", "7.5"), "an integer")
	require.NoError(t, parse("uint64", "7.0"))
	require.NoError(t, parse("timestamp(us,UTC)", `"2024-01-01T00:00:00+02:00"`))
}
