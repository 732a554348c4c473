package main

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablewire/tablewire/internal/workload"
)

// A sliceWrapper uses no builder: it wraps Go slices as Arrow arrays, without a copy.
type sliceWrapper struct {
	schema *arrow.Schema
	data   workload.Data
	// rowByRow first copies each row's cells into slices, as a server must whose source gives rows.
	rowByRow bool

	// Every batch reuses these.
	numbers              workload.Numeric
	city, customer, hash flattened[byte]
	tags                 flattened[int32]
}

func (w *sliceWrapper) batch(from, to int) arrow.RecordBatch {
	var columns []arrow.ArrayData
	switch d := w.data.(type) {
	case *workload.Numeric:
		columns = w.numeric(d, from, to)
	case *workload.Mixed:
		columns = w.mixed(d, from, to)
	}
	// The collector owns these buffers, so nothing here needs a Release.
	arrays := make([]arrow.Array, len(columns))
	for i, column := range columns {
		arrays[i] = array.MakeFromData(column)
	}
	return array.NewRecordBatch(w.schema, arrays, int64(to-from))
}

func (w *sliceWrapper) numeric(d *workload.Numeric, from, to int) []arrow.ArrayData {
	quantity, id, price := d.Quantity[from:to], d.ID[from:to], d.Price[from:to]
	account, discount, score := d.Account[from:to], d.Discount[from:to], d.Score[from:to]
	if w.rowByRow {
		n, rows := &w.numbers, to-from
		quantity, id, price = resized(&n.Quantity, rows), resized(&n.ID, rows), resized(&n.Price, rows)
		account, discount, score = resized(&n.Account, rows), resized(&n.Discount, rows), resized(&n.Score, rows)
		for i := range rows {
			quantity[i], id[i], price[i] = d.Quantity[from+i], d.ID[from+i], d.Price[from+i]
			account[i], discount[i], score[i] = d.Account[from+i], d.Discount[from+i], d.Score[from+i]
		}
	}
	return []arrow.ArrayData{wrap(quantity), wrap(id), wrap(price), wrap(account), wrap(discount), wrap(score)}
}

// mixed must copy text, bytes and lists, since Arrow wants a column's values end to end.
func (w *sliceWrapper) mixed(d *workload.Mixed, from, to int) []arrow.ArrayData {
	id, quantity, price := d.ID[from:to], d.Quantity[from:to], d.Price[from:to]
	w.city.reset()
	w.customer.reset()
	w.hash.reset()
	w.tags.reset()
	if w.rowByRow {
		n, rows := &w.numbers, to-from
		id, quantity, price = resized(&n.ID, rows), resized(&n.Quantity, rows), resized(&n.Price, rows)
		for i := range rows {
			id[i], quantity[i], price[i] = d.ID[from+i], d.Quantity[from+i], d.Price[from+i]
			w.city.add(borrowBytes(d.City[from+i]))
			w.customer.add(borrowBytes(d.Customer[from+i]))
			w.hash.add(d.Digest[from+i])
			w.tags.add(d.Tags[from+i])
		}
	} else {
		for _, city := range d.City[from:to] {
			w.city.add(borrowBytes(city))
		}
		for _, customer := range d.Customer[from:to] {
			w.customer.add(borrowBytes(customer))
		}
		for _, hash := range d.Digest[from:to] {
			w.hash.add(hash)
		}
		for _, tags := range d.Tags[from:to] {
			w.tags.add(tags)
		}
	}
	return []arrow.ArrayData{
		wrap(id), wrap(quantity), wrap(price),
		wrapBinary(arrow.BinaryTypes.String, w.city), wrapBinary(arrow.BinaryTypes.String, w.customer), wrapBinary(arrow.BinaryTypes.Binary, w.hash),
		array.NewData(w.schema.Field(6).Type, to-from, []*memory.Buffer{nil, bufferOf(w.tags.offsets)}, []arrow.ArrayData{wrap(w.tags.elements)}, 0, 0),
	}
}

// A flattened column is in Arrow's layout: value i is elements[offsets[i]:offsets[i+1]].
type flattened[E byte | int32] struct {
	offsets  []int32
	elements []E
}

func (f *flattened[E]) reset() { f.offsets, f.elements = append(f.offsets[:0], 0), f.elements[:0] }

func (f *flattened[E]) add(value []E) {
	f.elements = append(f.elements, value...)
	f.offsets = append(f.offsets, int32(len(f.elements)))
}

func resized[T any](s *[]T, n int) []T {
	*s = slices.Grow((*s)[:0], n)
	return (*s)[:n]
}

type number interface {
	int32 | int64 | float32 | float64
}

func bufferOf[T number](values []T) *memory.Buffer {
	return memory.NewBufferBytes(arrow.GetBytes(values))
}

func wrap[T number](values []T) arrow.ArrayData {
	return array.NewData(arrow.GetDataType[T](), len(values), []*memory.Buffer{nil, bufferOf(values)}, nil, 0, 0)
}

func wrapBinary(t arrow.DataType, f flattened[byte]) arrow.ArrayData {
	return array.NewData(t, len(f.offsets)-1, []*memory.Buffer{nil, bufferOf(f.offsets), memory.NewBufferBytes(f.elements)}, nil, 0, 0)
}
