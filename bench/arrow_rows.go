package main

import (
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tablewire/tablewire/internal/workload"
)

// A rowAppender gives arrow-go's builders a row at a time, through UnsafeAppend.
type rowAppender struct {
	builder *array.RecordBuilder
	data    workload.Data

	// A list builder has no UnsafeAppend, so it gets a batch's offsets at once.
	offsets []int32
	valid   []bool
}

func newRowAppender(allocator memory.Allocator, schema *arrow.Schema, data workload.Data) *rowAppender {
	return &rowAppender{builder: array.NewRecordBuilder(allocator, schema), data: data}
}

func (a *rowAppender) batch(from, to int) arrow.RecordBatch {
	for _, field := range a.builder.Fields() {
		field.Resize(to - from) // Reserve would round up, and zero the excess
	}
	switch d := a.data.(type) {
	case *workload.Numeric:
		a.appendNumeric(d, from, to)
	case *workload.Mixed:
		a.appendMixed(d, from, to)
	case *workload.Lineitem:
		appendLineitem(a.builder, d, from, to)
	}
	return a.builder.NewRecordBatch()
}

func (a *rowAppender) appendNumeric(d *workload.Numeric, from, to int) {
	b := a.builder
	quantity, id, price := b.Field(0).(*array.Int32Builder), b.Field(1).(*array.Int64Builder), b.Field(2).(*array.Float64Builder)
	account, discount, score := b.Field(3).(*array.Int64Builder), b.Field(4).(*array.Float32Builder), b.Field(5).(*array.Float64Builder)
	for i := from; i < to; i++ {
		quantity.UnsafeAppend(d.Quantity[i])
		id.UnsafeAppend(d.ID[i])
		price.UnsafeAppend(d.Price[i])
		account.UnsafeAppend(d.Account[i])
		discount.UnsafeAppend(d.Discount[i])
		score.UnsafeAppend(d.Score[i])
	}
}

func (a *rowAppender) appendMixed(d *workload.Mixed, from, to int) {
	b, rows := a.builder, to-from
	id, quantity, price := b.Field(0).(*array.Int64Builder), b.Field(1).(*array.Int32Builder), b.Field(2).(*array.Float64Builder)
	city, customer, hash := b.Field(3).(*array.StringBuilder), b.Field(4).(*array.StringBuilder), b.Field(5).(*array.BinaryBuilder)
	tags := b.Field(6).(*array.ListBuilder)
	tag := tags.ValueBuilder().(*array.Int32Builder)
	// UnsafeAppend never grows a buffer. A column's values are all of one length, so these sizes are exact.
	city.ReserveData(rows * len(d.City[from]))
	customer.ReserveData(rows * len(d.Customer[from]))
	hash.ReserveData(rows * len(d.Digest[from]))
	tag.Resize(rows * len(d.Tags[from]))
	a.offsets = a.offsets[:0]
	for i := from; i < to; i++ {
		id.UnsafeAppend(d.ID[i])
		quantity.UnsafeAppend(d.Quantity[i])
		price.UnsafeAppend(d.Price[i])
		city.UnsafeAppend(borrowBytes(d.City[i]))
		customer.UnsafeAppend(borrowBytes(d.Customer[i]))
		hash.UnsafeAppend(d.Digest[i])
		a.offsets = append(a.offsets, int32(tag.Len()))
		for _, element := range d.Tags[i] {
			tag.UnsafeAppend(element)
		}
	}
	if len(a.valid) < rows {
		a.valid = slices.Repeat([]bool{true}, rows)
	}
	tags.AppendValues(a.offsets, a.valid[:rows])
}

func borrowBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
