package arrowtable_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/testing/tabletest"
)

func TestAnyTableComesBackFromArrow(t *testing.T) {
	databuffertest.CheckLeaks(t)
	rapid.Check(t, func(t *rapid.T) {
		sample := tabletest.Draw(t)
		table, err := tableOf(sample.Schema, func(b *datatable.Builder) { _ = sample.Write(b, sample.ByRows()) })
		require.NoError(t, err)

		compression := rapid.SampledFrom([]arrowtable.Compression{"", "", arrowtable.Zstd, arrowtable.LZ4}).Draw(t, "compression")
		schema, batches, _ := decode(t, encode(t, compression, func(w *arrowtable.Writer) error { return w.Write(table) }))
		first := 0
		if len(batches) > 0 {
			first = rapid.IntRange(0, int(batches[0].NumRows())).Draw(t, "first row")
			batches[0] = batches[0].NewSlice(int64(first), batches[0].NumRows())
		}
		back, err := toTable(schema, batches...)
		require.NoError(t, err)
		require.Equal(t, sample.Rows-first, back.Rows())
		sample.Check(t, back, first)
	})
}

func TestArrowTypesComeBackFromATable(t *testing.T) {
	const ticks = `[-1, null, 0, 1700000000]`
	types := arrow.PrimitiveTypes
	for typ, values := range map[arrow.DataType]string{
		types.Int8: `[-128, null, 127]`, types.Int16: `[-32768, null, 32767]`, types.Int32: ticks, types.Int64: ticks,
		types.Uint8: `[0, null, 255]`, types.Uint16: `[0, null, 65535]`, types.Uint32: `[0, null, 4294967295]`,
		types.Uint64: `[0, null, "18446744073709551615"]`, types.Date32: ticks, arrow.Null: `[null, null]`,
		arrow.FixedWidthTypes.Time32s: `[0, null, 86399]`, arrow.FixedWidthTypes.Time32ms: `[0, null, 86399999]`,
		arrow.FixedWidthTypes.Time64us: `[0, null, 86399999999]`, arrow.FixedWidthTypes.Time64ns: `[0, null, 86399999999999]`,
		arrow.FixedWidthTypes.Duration_s: ticks, arrow.FixedWidthTypes.Duration_ns: ticks,
		arrow.FixedWidthTypes.Timestamp_s: ticks, arrow.FixedWidthTypes.Timestamp_ms: ticks, arrow.FixedWidthTypes.Timestamp_ns: ticks,
		&arrow.TimestampType{Unit: arrow.Millisecond}:                          ticks,
		&arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "Europe/Oslo"}: ticks,
		&arrow.Decimal128Type{Precision: 38, Scale: 2}:                         `["-1.50", null, "0", "999999999999999999999999999999999999.99"]`,
		&arrow.Decimal128Type{Precision: 5, Scale: -2}:                         `["1500", null, "0"]`,
		&arrow.Decimal128Type{Precision: 2, Scale: 4}:                          `["0.0012", null, "0"]`,
		&arrow.Decimal256Type{Precision: 60, Scale: 1}:                         `["-1.5", null, "0", "12345678901234567890123456789012345678901234567890.5"]`,
	} {
		t.Run(typ.String(), func(t *testing.T) {
			whole := batchOf(parse(t, typ, values))
			for _, batch := range []arrow.RecordBatch{whole, whole.NewSlice(1, whole.NumRows()), whole.NewSlice(1, 1)} {
				table, err := toTable(batch.Schema(), batch)
				require.NoError(t, err)
				back, err := arrowtable.Batch(table)
				require.NoError(t, err)
				require.NoError(t, array.ValidateRecordFull(back))
				assert.True(t, array.RecordEqual(batch, back), "sent %v, got %v", batch, back)
				back.Release()
			}
		})
	}
}

func TestOtherFormsBecomeTheColumnOfTheirValues(t *testing.T) {
	const texts, wantTexts = `["a", null, "more than twelve bytes", "a"]`, `"a"|null|"more than twelve bytes"|"a"`
	const blobs, wantBlobs = `["AAE=", null, "//8="]`, `"0001"|null|"ffff"`
	const lists, wantLists = `[[1, 2], null, [3, 4]]`, `[1,2]|null|[3,4]`
	const uuid = `"00112233-4455-6677-8899-aabbccddeeff"`
	jsonType, err := extensions.NewJSONType(utf8)
	require.NoError(t, err)
	for _, tc := range []struct {
		typ                  arrow.DataType
		values, column, want string
	}{
		{arrow.BinaryTypes.LargeString, texts, "STRING", wantTexts},
		{arrow.BinaryTypes.StringView, texts, "STRING", wantTexts},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: utf8}, texts, "STRING", wantTexts},
		{&arrow.DictionaryType{IndexType: i32, ValueType: i32}, `[7, null, 7, 9]`, "INT", `7|null|7|9`},
		{arrow.RunEndEncodedOf(i32, utf8), texts, "STRING", wantTexts},
		{arrow.RunEndEncodedOf(i32, i32), `[7, 7, null, null, 9]`, "INT", `7|7|null|null|9`},
		{arrow.BinaryTypes.LargeBinary, blobs, "BYTES", wantBlobs},
		{arrow.BinaryTypes.BinaryView, blobs, "BYTES", wantBlobs},
		{&arrow.FixedSizeBinaryType{ByteWidth: 2}, blobs, "BYTES", wantBlobs},
		{arrow.FixedWidthTypes.Float16, `[1.5, null, -2]`, "FLOAT", `1.5|null|-2.0`},
		{arrow.FixedWidthTypes.Date64, `[86400000, null, 0]`, "INT", `"1970-01-02"|null|"1970-01-01"`},
		{&arrow.Decimal32Type{Precision: 5, Scale: 1}, `["-1.5", null, "2.5"]`, "BIG_DECIMAL", `"-1.5"|null|"2.5"`},
		{&arrow.Decimal64Type{Precision: 15, Scale: 1}, `["-1.5", null, "2.5"]`, "BIG_DECIMAL", `"-1.5"|null|"2.5"`},
		{arrow.LargeListOf(i32), lists, "INT_ARRAY", wantLists},
		{arrow.ListViewOf(i32), lists, "INT_ARRAY", wantLists},
		{arrow.LargeListViewOf(i32), lists, "INT_ARRAY", wantLists},
		{arrow.FixedSizeListOf(2, i32), lists, "INT_ARRAY", wantLists},
		{arrow.ListOf(&arrow.DictionaryType{IndexType: i32, ValueType: utf8}), `[["a"], [], ["b", "a"]]`, "STRING_ARRAY", `["a"]|[]|["b","a"]`},
		{extensions.NewUUIDType(), `[null, ` + uuid + `]`, "UUID", `null|` + uuid},
		{jsonType, `[null, "[1]"]`, "JSON", `null|"[1]"`},
		{arrow.StructOf(arrow.Field{Name: "a", Type: i32, Nullable: true}), `[{"a": 1}, null, {"a": null}]`, "JSON", `"{\"a\":1}"|null|"{\"a\":null}"`},
		{arrow.ListOf(arrow.ListOf(i32)), `[[[1], []], null, [null]]`, "JSON", `"[[1],[]]"|null|"[null]"`},
		{arrow.MapOf(utf8, i32), `[null, [{"key": "k", "value": 1}]]`, "JSON", `null|"[{\"key\":\"k\",\"value\":1}]"`},
		{arrow.FixedWidthTypes.MonthInterval, `[null, {"months": 2}]`, "JSON", `null|"{\"months\":2}"`},
	} {
		t.Run(tc.typ.String(), func(t *testing.T) {
			whole, want := batchOf(parse(t, tc.typ, tc.values)), strings.Split(tc.want, "|")
			for first := range want {
				batch := whole.NewSlice(int64(first), whole.NumRows())
				table, err := toTable(batch.Schema(), batch)
				require.NoError(t, err)
				assert.Equal(t, tc.column, table.Schema()[0].Type.String())
				assert.Equal(t, want[first:], cellsOf(t, table))

				// An Arrow client gets the batch as it is.
				for _, compression := range []arrowtable.Compression{"", arrowtable.Zstd, arrowtable.LZ4} {
					_, sent, _ := decode(t, encode(t, compression, func(w *arrowtable.Writer) error { return w.WriteBatch(batch) }))
					require.Len(t, sent, 1)
					assert.True(t, array.RecordEqual(batch, sent[0]), "sent %v, got %v", batch, sent[0])
				}
			}
		})
	}
}

func TestANullAmongADictionarysValuesIsANull(t *testing.T) {
	typ := &arrow.DictionaryType{IndexType: i32, ValueType: utf8}
	batch := batchOf(array.NewDictionaryArray(typ, parse(t, i32, `[1, 0, null]`), parse(t, utf8, `["a", null]`)))
	table, err := toTable(batch.Schema(), batch)
	require.NoError(t, err)
	assert.Equal(t, []string{"null", `"a"`, "null"}, cellsOf(t, table))
}

func TestAValueThatNoColumnHoldsNamesItsColumn(t *testing.T) {
	notText := array.NewStringBuilder(heap)
	notText.Append("caf\xe9")
	for name, column := range map[string]arrow.Array{
		"null element":   parse(t, arrow.ListOf(i32), `[[1, null]]`),
		"part of a day":  parse(t, arrow.FixedWidthTypes.Date64, `[5]`),
		"time past 24 h": parse(t, arrow.FixedWidthTypes.Time32s, `[100000]`),
		"not UTF-8":      notText.NewArray(),
	} {
		batch := batchOf(column)
		_, err := toTable(batch.Schema(), batch)
		assert.ErrorContains(t, err, "price", name)
	}
}

func TestANullAfterAPromiseOfNoneNamesItsColumn(t *testing.T) {
	schema := datatable.Schema{{Name: "price", Type: datatable.TypeInt, NotNull: true}}
	first, err := tableOf(schema, func(b *datatable.Builder) { b.Int(1); _ = b.EndRow() })
	require.NoError(t, err)
	schema = slices.Clone(schema)
	schema[0].NotNull = false
	second, err := tableOf(schema, func(b *datatable.Builder) { b.Null(); _ = b.EndRow() })
	require.NoError(t, err)

	var stream strings.Builder
	w := arrowtable.NewWriter(&stream)
	require.NoError(t, w.Write(first))
	written := stream.Len()
	require.ErrorContains(t, w.Write(second), "price")
	require.ErrorContains(t, w.Close(), "price")
	assert.Equal(t, written, stream.Len(), "a failed stream gets no end")
}
