package main

import (
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tablewire/tablewire/datatable"
)

// These fill a builder that has room for the rows. Where values vary in size, a null needs AppendNull, for its offset.

func appendInts(builder array.Builder, c cells[int32]) {
	b := builder.(*array.Int32Builder)
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.UnsafeAppendBoolToBitmap(false)
		} else {
			b.UnsafeAppend(v)
		}
	}
}

func appendLongs(builder array.Builder, c cells[int64]) {
	b := builder.(*array.Int64Builder)
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.UnsafeAppendBoolToBitmap(false)
		} else {
			b.UnsafeAppend(v)
		}
	}
}

func appendFloats(builder array.Builder, c cells[float32]) {
	b := builder.(*array.Float32Builder)
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.UnsafeAppendBoolToBitmap(false)
		} else {
			b.UnsafeAppend(v)
		}
	}
}

func appendDoubles(builder array.Builder, c cells[float64]) {
	b := builder.(*array.Float64Builder)
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.UnsafeAppendBoolToBitmap(false)
		} else {
			b.UnsafeAppend(v)
		}
	}
}

func appendBools(builder array.Builder, c cells[bool]) {
	b := builder.(*array.BooleanBuilder)
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.UnsafeAppendBoolToBitmap(false)
		} else {
			b.UnsafeAppend(v)
		}
	}
}

func appendTimestamps(builder array.Builder, c cells[time.Time]) {
	b := builder.(*array.TimestampBuilder)
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.UnsafeAppendBoolToBitmap(false)
		} else {
			b.UnsafeAppend(arrow.Timestamp(v.UnixMilli()))
		}
	}
}

func appendDates(builder array.Builder, c cells[time.Time]) {
	b := builder.(*array.Date32Builder)
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.UnsafeAppendBoolToBitmap(false)
		} else {
			b.UnsafeAppend(date32(v))
		}
	}
}

func appendDecimals(builder array.Builder, c cells[datatable.Decimal]) {
	b := builder.(*array.Decimal128Builder)
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.UnsafeAppendBoolToBitmap(false)
		} else {
			b.UnsafeAppend(decimal128.FromBigInt(v.Unscaled))
		}
	}
}

func appendDecimal128s(builder array.Builder, c cells[datatable.Decimal128]) {
	b := builder.(*array.Decimal128Builder)
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.UnsafeAppendBoolToBitmap(false)
		} else {
			b.UnsafeAppend(decimal128.New(v.Hi, v.Lo))
		}
	}
}

func appendUUIDs(builder array.Builder, c cells[datatable.UUID]) {
	b := builder.(*array.FixedSizeBinaryBuilder)
	for i := range c.values {
		if c.nulls.has(i) {
			b.AppendNull()
		} else {
			b.UnsafeAppend(c.values[i][:])
		}
	}
}

func appendBytes(builder array.Builder, c cells[[]byte]) {
	b := builder.(*array.BinaryBuilder)
	b.ReserveData(len(c.values) * c.longest)
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.AppendNull()
		} else {
			b.UnsafeAppend(v)
		}
	}
}

func appendStrings(builder array.Builder, c cells[string]) {
	b := builder.(*array.StringBuilder)
	b.ReserveData(len(c.values) * c.longest)
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.AppendNull()
		} else {
			b.UnsafeAppend(borrowBytes(v))
		}
	}
}

// A listAppender gives a batch's offsets at once, since a list builder has no UnsafeAppend.
type listAppender struct {
	offsets []int32
	valid   []bool
}

func (a *listAppender) append(builder array.Builder, c cells[[]int32]) {
	b := builder.(*array.ListBuilder)
	elements := b.ValueBuilder().(*array.Int32Builder)
	elements.Resize(len(c.values) * c.longest)
	offsets, valid := resized(&a.offsets, len(c.values)), resized(&a.valid, len(c.values))
	for i, v := range c.values {
		offsets[i], valid[i] = int32(elements.Len()), !c.nulls.has(i)
		if valid[i] {
			for _, element := range v {
				elements.UnsafeAppend(element)
			}
		}
	}
	b.AppendValues(offsets, valid)
}
