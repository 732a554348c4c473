package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tablewire/tablewire/internal/workload"
)

// A batchReader is an IPC or a Flight reader.
type batchReader interface {
	Next() bool
	RecordBatch() arrow.RecordBatch
	Err() error
	Release()
}

func digestBatches(r batchReader, onBatch func()) (total digest, err error) {
	defer r.Release()
	for r.Next() {
		onBatch()
		for _, column := range r.RecordBatch().Columns() {
			total += digestColumn(column)
		}
	}
	return total, r.Err()
}

func digestColumn(column arrow.Array) (d digest) {
	switch c := column.(type) {
	case *array.Int32:
		return sumNumbers(c.Int32Values())
	case *array.Int64:
		return sumNumbers(c.Int64Values())
	case *array.Float32:
		return sumFloats(c.Float32Values())
	case *array.Float64:
		return sumDoubles(c.Float64Values())
	case *array.Date32:
		return sumNumbers(c.Date32Values())
	case *array.Decimal128:
		for _, v := range c.Values() {
			d += digest(v.HighBits()) + digest(v.LowBits())
		}
	case *array.String:
		for i := range c.Len() {
			d += sumText(c.Value(i))
		}
	case *array.Binary:
		for i := range c.Len() {
			d += sumText(c.Value(i))
		}
	case *array.List:
		values, offsets := c.ListValues().(*array.Int32).Int32Values(), c.Offsets()
		for i := range c.Len() {
			d += sumNumbers(values[offsets[i]:offsets[i+1]])
		}
	}
	return d
}

// verifyBatches compares every cell with data, in order, which a digest does not.
func verifyBatches(r batchReader, data workload.Data) error {
	return verifyEachBatch(r, data.Len(), func(c []arrow.Array, from, to int) bool { return batchEquals(c, data, from, to) })
}

func verifyEachBatch(r batchReader, rows int, equal func(columns []arrow.Array, from, to int) bool) error {
	defer r.Release()
	from := 0
	for r.Next() {
		batch := r.RecordBatch()
		to := from + int(batch.NumRows())
		if to > rows || !equal(batch.Columns(), from, to) {
			return fmt.Errorf("the batch of rows %d to %d differs from the workload", from, to)
		}
		from = to
	}
	return cmp.Or(r.Err(), expectRows(from, rows))
}

func batchEquals(c []arrow.Array, data workload.Data, from, to int) bool {
	if d, ok := data.(*workload.Lineitem); ok {
		return lineitemEquals(c, d, from, to)
	}
	if d, ok := data.(*workload.Mixed); ok {
		tags := c[6].(*array.List)
		elements, offsets := tags.ListValues().(*array.Int32).Int32Values(), tags.Offsets()
		for i := range to - from {
			if !bytes.Equal(c[5].(*array.Binary).Value(i), d.Digest[from+i]) || !slices.Equal(elements[offsets[i]:offsets[i+1]], d.Tags[from+i]) {
				return false
			}
		}
		return holds(c[0], d.ID[from:to]) && holds(c[1], d.Quantity[from:to]) && holds(c[2], d.Price[from:to]) &&
			holds(c[3], d.City[from:to]) && holds(c[4], d.Customer[from:to])
	}
	d := data.(*workload.Numeric)
	return holds(c[0], d.Quantity[from:to]) && holds(c[1], d.ID[from:to]) && holds(c[2], d.Price[from:to]) &&
		holds(c[3], d.Account[from:to]) && holds(c[4], d.Discount[from:to]) && holds(c[5], d.Score[from:to])
}

func holds[T comparable](column arrow.Array, want []T) bool {
	cells := column.(interface{ Value(int) T })
	for i, v := range want {
		if cells.Value(i) != v {
			return false
		}
	}
	return true
}
