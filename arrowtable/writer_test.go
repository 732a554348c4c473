package arrowtable_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
)

const largestMessage = 3 << 19

func TestARepeatedStringIsCutByItsSizeInArrow(t *testing.T) {
	long := strings.Repeat("x", 100<<10)
	for typ, set := range map[datatable.Type]func(*datatable.Builder){
		datatable.TypeString:      func(b *datatable.Builder) { b.String(long) },
		datatable.TypeStringArray: func(b *datatable.Builder) { b.StringArray([]string{long}) },
	} {
		table, err := tableOf(datatable.Schema{{Name: "s", Type: typ}}, func(b *datatable.Builder) {
			for range 55 {
				set(b)
				_ = b.EndRow()
			}
		})
		require.NoError(t, err)
		_, batches, largest := decode(t, encode(t, "", func(w *arrowtable.Writer) error { return w.Write(table) }))
		assert.Len(t, batches, 6)
		assert.Less(t, largest, largestMessage)

		var rows []int64
		for batch, err := range arrowtable.Batches(table) {
			require.NoError(t, err)
			rows = append(rows, batch.NumRows())
		}
		assert.Equal(t, []int64{10, 10, 10, 10, 10, 5}, rows)
	}
}

// unionCode is that of the member that unionOf is given.
const unionCode = 7

func unionOf(mode arrow.UnionMode, member arrow.DataType) arrow.DataType {
	return arrow.UnionOf(mode, []arrow.Field{{Name: "n", Type: i32, Nullable: true}, {Name: "m", Type: member, Nullable: true}}, []arrow.UnionTypeCode{3, unionCode})
}

// appendText adds text to the leaf of b's next row.
func appendText(b array.Builder, text string) {
	switch b := b.(type) {
	case *array.ExtensionBuilder:
		appendText(b.Builder, text)
	case *array.StructBuilder:
		b.Append(true)
		appendText(b.FieldBuilder(0), text)
	case array.VarLenListLikeBuilder:
		b.AppendWithSize(true, 1)
		appendText(b.ValueBuilder(), text)
	case array.UnionBuilder:
		b.Append(unionCode)
		if b.Mode() == arrow.SparseMode {
			b.Child(0).AppendNull()
		}
		appendText(b.Child(1), text)
	case *array.RunEndEncodedBuilder:
		b.Append(1)
		appendText(b.ValueBuilder(), text)
	default:
		b.(interface{ Append(string) }).Append(text)
	}
}

func TestLargeBatchesAreSliced(t *testing.T) {
	const rows, size = 4000, 6 << 20
	views := arrow.BinaryTypes.StringView
	jsonViews, err := extensions.NewJSONType(views)
	require.NoError(t, err)
	inStruct := func(t arrow.DataType) arrow.DataType { return arrow.StructOf(arrow.Field{Name: "a", Type: t}) }
	for _, typ := range []arrow.DataType{
		utf8, arrow.BinaryTypes.LargeString, views, jsonViews, inStruct(utf8), inStruct(views), arrow.ListOf(views),
		arrow.ListOf(arrow.LargeListOf(utf8)), arrow.ListViewOf(utf8), arrow.RunEndEncodedOf(i32, utf8), arrow.RunEndEncodedOf(i32, views),
		unionOf(arrow.DenseMode, utf8), unionOf(arrow.DenseMode, views), inStruct(unionOf(arrow.DenseMode, utf8)),
		unionOf(arrow.SparseMode, utf8), unionOf(arrow.SparseMode, views), unionOf(arrow.SparseMode, arrow.ListViewOf(utf8)),
	} {
		t.Run(typ.String(), func(t *testing.T) {
			b := array.NewBuilder(heap, typ)
			for row := range rows { // all the weight is in the last quarter
				appendText(b, fmt.Sprint(row)+strings.Repeat("1", row/(rows*3/4)*size/(rows/4)))
			}
			batch := batchOf(b.NewArray())
			stream := encode(t, "", func(w *arrowtable.Writer) error { return w.WriteBatch(batch) })
			_, slices, largest := decode(t, stream)
			assert.Less(t, largest, largestMessage)
			assert.Less(t, len(stream), size*5/4)
			at := int64(0)
			for _, slice := range slices {
				require.True(t, array.RecordEqual(batch.NewSlice(at, at+slice.NumRows()), slice))
				at += slice.NumRows()
			}
			assert.EqualValues(t, rows, at)

			few := batch.NewSlice(0, 10)
			assert.Less(t, len(encode(t, "", func(w *arrowtable.Writer) error { return w.WriteBatch(few) })), 4<<10, "the other rows stay behind")
		})
	}
}

// A borrower takes messages as Flight does.
type borrower struct {
	io.Writer
	pieces [][]byte
	loans  []func()
}

func (b *borrower) Lend(_ []byte, body [][]byte, giveBack func()) error {
	b.pieces = append(b.pieces, body...)
	if giveBack != nil {
		b.loans = append(b.loans, giveBack)
	}
	return nil
}

func (*borrower) Share([]byte, *databuffer.Buffer) error { return errors.ErrUnsupported }

func (*borrower) Drain() error { return nil }

func TestABatchIsLentUntilItIsGivenBack(t *testing.T) {
	mem := memory.NewCheckedAllocator(heap)
	b := array.NewInt64Builder(mem)
	b.AppendValues(make([]int64, 1000), nil)
	column := b.NewArray()
	batch, own := batchOf(column), &column.Data().Buffers()[1].Bytes()[0]
	b.Release()
	column.Release()

	out := new(borrower)
	w := arrowtable.NewWriter(out)
	require.NoError(t, w.WriteBatch(batch))
	require.NoError(t, w.Close())
	batch.Release()
	require.Len(t, out.loans, 1)
	assert.Same(t, own, &out.pieces[0][0])
	assert.GreaterOrEqual(t, mem.CurrentAlloc(), 8000)
	out.loans[0]()
	mem.AssertSize(t, 0)
}

func TestAnEarlierResultsBytesNeverShow(t *testing.T) {
	schema := datatable.Schema{
		{Name: "n", Type: datatable.TypeLong}, {Name: "i", Type: datatable.TypeInt}, {Name: "s", Type: datatable.TypeString},
		{Name: "b", Type: datatable.TypeBoolean}, datatable.Logical{Kind: datatable.KindDecimal, Precision: 20}.Column("d"),
	}
	for _, rows := range []int{301, 1001, 9001} {
		table, err := tableOf(schema, func(b *datatable.Builder) {
			for row := range rows {
				if row%3 == 0 {
					b.Long(1)
					b.Int(1)
					b.String("eleven byte")
					b.Bool(true)
					b.Decimal128(datatable.NewDecimal128(1, 0))
				}
				for i := 0; row%3 != 0 && i < len(schema); i++ {
					b.Null()
				}
				_ = b.EndRow()
			}
		})
		require.NoError(t, err)
		var streams [][]byte
		for _, stale := range []byte{0, 0xA5} {
			arrowtable.SoilRecycler(stale)
			streams = append(streams, encode(t, "", func(w *arrowtable.Writer) error { return w.Write(table) }))
		}
		assert.True(t, bytes.Equal(streams[0], streams[1]), "%d rows", rows)
	}
}

func TestCompressionShrinksAStream(t *testing.T) {
	b := array.NewInt64Builder(heap)
	b.AppendValues(make([]int64, 100_000), nil)
	batch := batchOf(b.NewArray())
	for _, compression := range []arrowtable.Compression{arrowtable.Zstd, arrowtable.LZ4} {
		stream := encode(t, compression, func(w *arrowtable.Writer) error { return w.WriteBatch(batch) })
		assert.Less(t, len(stream), 20_000)
		schema, batches, _ := decode(t, stream)
		table, err := toTable(schema, batches...)
		require.NoError(t, err)
		assert.Equal(t, 100_000, table.Rows())
	}
	w := arrowtable.NewWriter(io.Discard)
	w.Compression = "brotli"
	assert.ErrorContains(t, w.WriteBatch(batch), "not zstd or lz4")
}

func TestCompressionShrinksAWideStream(t *testing.T) {
	b := array.NewInt64Builder(heap)
	b.AppendValues(make([]int64, 200), nil)
	schema := arrow.NewSchema(slices.Repeat([]arrow.Field{{Type: b.Type()}}, 2000), nil)
	flat := array.NewRecordBatch(schema, slices.Repeat([]arrow.Array{b.NewArray()}, 2000), 200)
	for name, batch := range map[string]arrow.RecordBatch{"flat": flat, "nested": batchOf(array.RecordToStructArray(flat))} {
		write := func(w *arrowtable.Writer) error { return w.WriteBatch(batch) }
		assert.Less(t, len(encode(t, arrowtable.Zstd, write)), len(encode(t, "", write))/3, name)
	}
}

func TestAChangeOfSchemaFailsTheStream(t *testing.T) {
	w := arrowtable.NewWriter(io.Discard)
	require.NoError(t, w.WriteBatch(batchOf(parse(t, i32, `[1]`))))
	require.ErrorContains(t, w.WriteBatch(batchOf(parse(t, utf8, `["a"]`))), "the schema changed")
	assert.Error(t, w.Close())
}

func TestSlicesOfNestedViewsKeepTheirRowsAndAreReleased(t *testing.T) {
	views := arrow.BinaryTypes.StringView
	const lists = `[["more than twelve bytes", null], null, ["b", "c"], ["d", "also more than twelve bytes"]]`
	mem := memory.NewCheckedAllocator(heap)
	defer mem.AssertSize(t, 0)
	for typ, values := range map[arrow.DataType]string{
		arrow.ListViewOf(arrow.ListOf(views)):                                               "[" + lists + ", null, [], " + lists + "]",
		arrow.ListOf(arrow.LargeListViewOf(utf8)):                                           "[" + lists + ", null, [], " + lists + "]",
		unionOf(arrow.DenseMode, views):                                                     `[[3, 1], [7, "more than twelve bytes"], [3, null], [7, "b"], [3, 2]]`,
		unionOf(arrow.SparseMode, arrow.ListViewOf(i32)):                                    `[[3, 1], [7, [1, 2]], [3, null], [7, [3]]]`,
		arrow.ListOf(unionOf(arrow.DenseMode, utf8)):                                        `[[[3, 1], [7, "a"]], null, [[7, "b"]], []]`,
		arrow.FixedSizeListOf(2, arrow.ListViewOf(i32)):                                     `[[[1], null], null, [[], [2, 3]]]`,
		arrow.MapOf(views, arrow.ListViewOf(i32)):                                           `[[{"key": "a", "value": [1]}], null, [{"key": "b", "value": [2, 3]}]]`,
		arrow.StructOf(arrow.Field{Name: "a", Type: arrow.ListViewOf(i32), Nullable: true}): `[{"a": [1]}, null, {"a": null}, {"a": [2]}]`,
	} {
		column, _, err := array.FromJSON(mem, typ, strings.NewReader(values))
		require.NoError(t, err)
		whole := batchOf(column)
		column.Release()
		for first := range whole.NumRows() {
			batch := whole.NewSlice(first, whole.NumRows())
			_, sent, _ := decode(t, encode(t, "", func(w *arrowtable.Writer) error { return w.WriteBatch(batch) }))
			assert.True(t, array.RecordEqual(batch, sent[0]), "sent %v, got %v", batch, sent[0])
			batch.Release()
		}
		whole.Release()
	}
}

func TestListViewsMayOverlapInAnyOrder(t *testing.T) {
	b := array.NewListViewBuilder(heap, i32)
	b.AppendValuesWithSizes([]int32{3, 0, 1, 0}, []int32{2, 2, 3, 0}, []bool{true, true, true, true})
	b.ValueBuilder().(*array.Int32Builder).AppendValues([]int32{0, 1, 2, 3, 4}, nil)
	batch := batchOf(b.NewArray())
	schema, sent, _ := decode(t, encode(t, "", func(w *arrowtable.Writer) error { return w.WriteBatch(batch) }))
	table, err := toTable(schema, sent...)
	require.NoError(t, err)
	assert.Equal(t, []string{"[3,4]", "[0,1]", "[1,2,3]", "[]"}, cellsOf(t, table))
}
