package arrowtable

import (
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// detach slices an array, and rebuilds the views and dense unions in it at any depth.
// arrow-go would send a slice of text views with all their text, and a dense union's
// first slice with all its values. It fails on a slice of list views.
func detach(whole arrow.Array, from, to int64) (arrow.Array, error) {
	slice := array.NewSlice(whole, from, to)
	defer slice.Release()
	if holds(slice.DataType(), arrow.STRING_VIEW, arrow.BINARY_VIEW, arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW, arrow.DENSE_UNION) {
		switch a := slice.(type) {
		case *array.StringView:
			return copyViews(a, array.NewStringViewBuilder(heap)), nil
		case *array.BinaryView:
			return copyViews(a, array.NewBinaryViewBuilder(heap)), nil
		case array.ExtensionArray:
			storage, err := detachAll(a.Storage())
			if err != nil {
				return nil, err
			}
			defer storage.Release()
			return array.NewExtensionArrayWithStorage(a.ExtensionType(), storage), nil
		case *array.RunEndEncoded:
			ends, values := a.LogicalRunEndsArray(heap), a.LogicalValuesArray()
			defer releaseAll([]arrow.Array{ends, values})
			return withDetached(a, []*memory.Buffer{nil}, ends, values)
		case *array.Struct:
			return withDetached(a, []*memory.Buffer{validityOf(a)}, fieldsOf(a.NumField(), a.Field)...)
		case *array.SparseUnion:
			return withDetached(a, []*memory.Buffer{nil, typeCodesOf(a)}, fieldsOf(a.NumFields(), a.Field)...)
		case *array.DenseUnion:
			return detachDenseUnion(a)
		case array.ListLike:
			return detachList(a)
		}
	}
	slice.Retain()
	return slice, nil
}

func detachAll(a arrow.Array) (arrow.Array, error) { return detach(a, 0, int64(a.Len())) }

func fieldsOf(count int, field func(int) arrow.Array) []arrow.Array {
	fields := make([]arrow.Array, count)
	for i := range fields {
		fields[i] = field(i)
	}
	return fields
}

// withDetached returns an array like a, of buffers and of children once they are detached.
func withDetached(a arrow.Array, buffers []*memory.Buffer, children ...arrow.Array) (arrow.Array, error) {
	var detached []arrow.Array
	defer func() { releaseAll(detached) }()
	for _, child := range children {
		child, err := detachAll(child)
		if err != nil {
			return nil, err
		}
		detached = append(detached, child)
	}
	return arrayLike(a, buffers, detached...), nil
}

func arrayLike(a arrow.Array, buffers []*memory.Buffer, children ...arrow.Array) arrow.Array {
	childData := make([]arrow.ArrayData, len(children))
	for i, child := range children {
		childData[i] = child.Data()
	}
	data := array.NewData(a.DataType(), a.Len(), buffers, childData, a.NullN(), 0)
	defer data.Release()
	return array.MakeFromData(data)
}

func detachList(a array.ListLike) (arrow.Array, error) {
	var runs []arrow.Array
	defer func() { releaseAll(runs) }()
	for start, end := range valueRuns(a, 0, a.Len()) {
		run, err := detach(a.ListValues(), start, end)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	if len(runs) > 1 {
		joined, err := array.Concatenate(runs, heap)
		if err != nil {
			return nil, err
		}
		releaseAll(runs)
		runs = []arrow.Array{joined}
	}
	buffers := []*memory.Buffer{validityOf(a)}
	switch a.DataType().ID() {
	case arrow.FIXED_SIZE_LIST:
	case arrow.LARGE_LIST, arrow.LARGE_LIST_VIEW:
		buffers = append(buffers, packedOffsets[int64](a)...)
	default:
		buffers = append(buffers, packedOffsets[int32](a)...)
	}
	return arrayLike(a, buffers, runs[0]), nil
}

// valueRuns yields, in order, the stretches of values that some of a's rows cover. There is at least one, which may be empty.
func valueRuns(a array.ListLike, from, to int) iter.Seq2[int64, int64] {
	return func(yield func(start, end int64) bool) {
		var start, end int64
		for row := from; row < to; row++ {
			switch next, nextEnd := valueRange(a, row); {
			case next == nextEnd:
			case next == end:
				end = nextEnd
			case start < end && !yield(start, end):
				return
			default:
				start, end = next, nextEnd
			}
		}
		yield(start, end)
	}
}

// valueRange is empty for a view's null. Other lists keep a null's values, so that theirs are always one run.
func valueRange(a array.ListLike, row int) (start, end int64) {
	if a.IsNull(row) && isListView(a) {
		return 0, 0
	}
	return a.ValueOffsets(row)
}

func isListView(a arrow.Array) bool {
	return a.DataType().ID() == arrow.LIST_VIEW || a.DataType().ID() == arrow.LARGE_LIST_VIEW
}

// packedOffsets returns a's offsets, and a view's sizes, for values that follow one another.
func packedOffsets[T int32 | int64](a array.ListLike) []*memory.Buffer {
	offsets, sizes := make([]T, a.Len()+1), make([]T, a.Len())
	for row := range sizes {
		start, end := valueRange(a, row)
		sizes[row] = T(end - start)
		offsets[row+1] = offsets[row] + sizes[row]
	}
	if isListView(a) {
		return []*memory.Buffer{memory.NewBufferBytes(arrow.GetBytes(offsets[:a.Len()])), memory.NewBufferBytes(arrow.GetBytes(sizes))}
	}
	return []*memory.Buffer{memory.NewBufferBytes(arrow.GetBytes(offsets))}
}

func validityOf(a arrow.Array) *memory.Buffer {
	if a.NullN() == 0 {
		return nil
	}
	bits := make([]byte, (a.Len()+7)/8)
	bitutil.CopyBitmap(a.NullBitmapBytes(), a.Data().Offset(), a.Len(), bits, 0)
	return memory.NewBufferBytes(bits)
}

func copyViews[T string | []byte](source interface {
	arrow.Array
	Value(int) T
}, b interface {
	array.Builder
	Append(T)
},
) arrow.Array {
	defer b.Release()
	for row := range source.Len() {
		if source.IsNull(row) {
			b.AppendNull()
		} else {
			b.Append(source.Value(row))
		}
	}
	return b.NewArray()
}

// holds reports whether t is, or has within it, one of the types.
func holds(t arrow.DataType, types ...arrow.Type) bool {
	t = storageOf(t)
	if nested, ok := t.(arrow.NestedType); ok && slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return holds(f.Type, types...) }) {
		return true
	}
	return slices.Contains(types, t.ID())
}

func storageOf(t arrow.DataType) arrow.DataType {
	if extension, ok := t.(arrow.ExtensionType); ok {
		return extension.StorageType()
	}
	return t
}

func releaseAll(arrays []arrow.Array) {
	for _, a := range arrays {
		a.Release()
	}
}
