package arrowtable

import (
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// slicesOf yields batch in runs of rows that take about size bytes in a message. Each is released when its turn ends.
func slicesOf(batch arrow.RecordBatch, size int64) iter.Seq2[arrow.RecordBatch, error] {
	return func(yield func(arrow.RecordBatch, error) bool) {
		rows := int(batch.NumRows())
		weigh := func(from, to int) (bytes int64) {
			for _, column := range batch.Columns() {
				bytes += sizeOf(column, from, to)
			}
			return bytes
		}
		for from, n := 0, rows; from < rows; from, n = from+n, 2*n {
			n = min(n, rows-from)
			// A batch that is a little over stays whole, rather than leave a sliver.
			for bytes := weigh(from, from+n); n > 1 && bytes > size+size/4; bytes = weigh(from, from+n) {
				n = max(1, int(float64(n)*float64(size)/float64(bytes)))
			}
			slice, err := compactSlice(batch, from, from+n)
			if err != nil {
				yield(nil, err)
				return
			}
			more := yield(slice, nil)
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
	case *array.ListView, *array.LargeListView:
		bytes := 2 * offsetBytes * rows
		for start, end := range valueRuns(a.(array.ListLike), from, to) {
			bytes += sizeOf(a.(array.ListLike).ListValues(), int(start), int(end))
		}
		return bytes
	case *array.RunEndEncoded:
		first, last := a.GetPhysicalIndex(from), a.GetPhysicalIndex(to-1)
		return sizeOf(a.RunEndsArr(), first, last+1) + sizeOf(a.Values(), first, last+1)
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
	case *array.SparseUnion:
		bytes := rows
		for i := range a.NumFields() {
			bytes += sizeOf(a.Field(i), from, to)
		}
		return bytes
	case *array.DenseUnion:
		bytes := (1 + offsetBytes) * rows
		for i, s := range memberSpans(a, from, to) {
			bytes += sizeOf(a.Field(i), s.from, s.to)
		}
		return bytes
	}
	if t, ok := a.DataType().(arrow.FixedWidthDataType); ok {
		return rows * int64(t.BitWidth()) / 8
	}
	return 0 // of the null type
}

// sharedBytes returns the bytes of views' text in data.
func sharedBytes(data arrow.ArrayData) (bytes int64) {
	if _, isView := storageOf(data.DataType()).(arrow.BinaryViewDataType); isView {
		for _, buffer := range data.Buffers()[2:] {
			if buffer != nil {
				bytes += int64(buffer.Len())
			}
		}
	}
	for _, child := range data.Children() {
		bytes += sharedBytes(child)
	}
	return bytes
}

// compactSlice returns rows of batch that can be sent without the rest.
func compactSlice(batch arrow.RecordBatch, from, to int) (arrow.RecordBatch, error) {
	whole := to-from == int(batch.NumRows())
	if whole && !slices.ContainsFunc(batch.Columns(), needsDetaching) {
		batch.Retain()
		return batch, nil
	}
	columns := make([]arrow.Array, 0, batch.NumCols())
	defer func() { releaseAll(columns) }() // once the batch has retained them
	for i, column := range batch.Columns() {
		slice, err := detach(column, int64(from), int64(to))
		if err != nil {
			return nil, columnError(i, batch.ColumnName(i), err)
		}
		columns = append(columns, slice)
	}
	return array.NewRecordBatch(batch.Schema(), columns, int64(to-from)), nil
}

func needsDetaching(a arrow.Array) bool {
	shared := sharedBytes(a.Data())
	return holds(a.DataType(), arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW, arrow.DENSE_UNION) || shared > 0 && shared > 2*sizeOf(a, 0, a.Len())
}
