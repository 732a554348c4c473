package arrowtable

import (
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/util"
)

// slicesOf yields batch in runs of rows that take about size bytes in a message. Each is released when its turn ends.
func slicesOf(batch arrow.RecordBatch, size int64) iter.Seq[arrow.RecordBatch] {
	return func(yield func(arrow.RecordBatch) bool) {
		rows := int(batch.NumRows())
		weigh := func(from, to int) (bytes int64) {
			for _, column := range batch.Columns() {
				bytes += sizeOf(column, from, to)
			}
			return bytes
		}
		for _, column := range batch.Columns() {
			size = max(size, sharedBytes(column.Data(), false)) // or repeating them would cost more than the rows
		}
		for from, n := 0, rows; from < rows; from, n = from+n, 2*n {
			n = min(n, rows-from)
			// A batch that is a little over stays whole, rather than leave a sliver.
			for bytes := weigh(from, from+n); n > 1 && bytes > size+size/4; bytes = weigh(from, from+n) {
				n = max(1, int(float64(n)*float64(size)/float64(bytes)))
			}
			slice := compactSlice(batch, from, from+n)
			more := yield(slice)
			slice.Release()
			if !more {
				return
			}
		}
	}
}

// sizeOf estimates the bytes of a's rows from one up to another, without dictionaries.
func sizeOf(a arrow.Array, from, to int) int64 {
	rows := int64(to - from)
	if rows == 0 {
		return 0
	}
	switch a := a.(type) {
	case array.ExtensionArray:
		return sizeOf(a.Storage(), from, to)
	case *array.Dictionary:
		return sizeOf(a.Indices(), from, to)
	case array.BinaryLike:
		last := to - 1
		return offsetBytes*rows + a.ValueOffset64(last) - a.ValueOffset64(from) + int64(a.ValueLen(last))
	case array.ViewLike:
		bytes := int64(arrow.ViewHeaderSizeBytes) * rows
		for row := from; row < to; row++ {
			if a.IsValid(row) {
				bytes += int64(a.ValueHeader(row).Len())
			}
		}
		return bytes
	case *array.ListView, *array.LargeListView: // whose values may lie in any order
	case array.ListLike:
		start, _ := a.ValueOffsets(from)
		_, end := a.ValueOffsets(to - 1)
		return offsetBytes*rows + sizeOf(a.ListValues(), int(start), int(end))
	case *array.Struct:
		var bytes int64
		for i := range a.NumField() {
			bytes += sizeOf(a.Field(i), from, to)
		}
		return bytes
	}
	if t, ok := a.DataType().(arrow.FixedWidthDataType); ok {
		return rows * int64(t.BitWidth()) / 8
	}
	return int64(float64(util.TotalArraySize(a)) * float64(rows) / float64(a.Len()))
}

// sharedBytes returns the bytes of the views nested in data, which every slice must carry whole.
func sharedBytes(data arrow.ArrayData, nested bool) (bytes int64) {
	if _, isView := data.DataType().(arrow.BinaryViewDataType); isView && nested {
		for _, buffer := range data.Buffers()[2:] {
			bytes += int64(buffer.Len())
		}
	}
	for _, child := range data.Children() {
		bytes += sharedBytes(child, true)
	}
	return bytes
}

// compactSlice copies the text of views, since a slice of one would be sent with all the rest.
func compactSlice(batch arrow.RecordBatch, from, to int) arrow.RecordBatch {
	if to-from == int(batch.NumRows()) && !hasSparseView(batch) {
		batch.Retain()
		return batch
	}
	columns := make([]arrow.Array, batch.NumCols())
	for i, column := range batch.Columns() {
		switch column := column.(type) {
		case *array.StringView:
			columns[i] = copyViews(column, array.NewStringViewBuilder(heap), from, to)
		case *array.BinaryView:
			columns[i] = copyViews(column, array.NewBinaryViewBuilder(heap), from, to)
		default:
			columns[i] = array.NewSlice(column, int64(from), int64(to))
		}
		defer columns[i].Release() //nolint:gocritic // once the batch has retained them
	}
	return array.NewRecordBatch(batch.Schema(), columns, int64(to-from))
}

// hasSparseView reports whether a column is a view of a small part of its buffers.
func hasSparseView(batch arrow.RecordBatch) bool {
	for _, column := range batch.Columns() {
		if _, isView := column.(array.ViewLike); isView && sharedBytes(column.Data(), true) > 2*sizeOf(column, 0, column.Len()) {
			return true
		}
	}
	return false
}

func copyViews[T string | []byte](source interface {
	arrow.Array
	Value(int) T
}, b interface {
	array.Builder
	Append(T)
}, from, to int,
) arrow.Array {
	defer b.Release()
	for row := from; row < to; row++ {
		if source.IsNull(row) {
			b.AppendNull()
		} else {
			b.Append(source.Value(row))
		}
	}
	return b.NewArray()
}
