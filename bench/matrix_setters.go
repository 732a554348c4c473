package main

import (
	"time"

	"github.com/tablewire/tablewire/datatable"
)

// Each type has a loop of its own, here and for Arrow, since a call through
// a function value would cost as much as the setter. Finish reports any error.

func setInts(b *datatable.Builder, c cells[int32]) {
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.Null()
		} else {
			b.Int(v)
		}
		if b.EndRow() != nil {
			return
		}
	}
}

func setLongs(b *datatable.Builder, c cells[int64]) {
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.Null()
		} else {
			b.Long(v)
		}
		if b.EndRow() != nil {
			return
		}
	}
}

func setFloats(b *datatable.Builder, c cells[float32]) {
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.Null()
		} else {
			b.Float(v)
		}
		if b.EndRow() != nil {
			return
		}
	}
}

func setDoubles(b *datatable.Builder, c cells[float64]) {
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.Null()
		} else {
			b.Double(v)
		}
		if b.EndRow() != nil {
			return
		}
	}
}

func setBools(b *datatable.Builder, c cells[bool]) {
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.Null()
		} else {
			b.Bool(v)
		}
		if b.EndRow() != nil {
			return
		}
	}
}

func setTimestamps(b *datatable.Builder, c cells[time.Time]) {
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.Null()
		} else {
			b.Timestamp(v)
		}
		if b.EndRow() != nil {
			return
		}
	}
}

func setDecimals(b *datatable.Builder, c cells[datatable.Decimal]) {
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.Null()
		} else {
			b.Decimal(v)
		}
		if b.EndRow() != nil {
			return
		}
	}
}

func setDecimal128s(b *datatable.Builder, c cells[datatable.Decimal128]) {
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.Null()
		} else {
			b.Decimal128(v)
		}
		if b.EndRow() != nil {
			return
		}
	}
}

func setUUIDs(b *datatable.Builder, c cells[datatable.UUID]) {
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.Null()
		} else {
			b.UUID(v)
		}
		if b.EndRow() != nil {
			return
		}
	}
}

func setBytes(b *datatable.Builder, c cells[[]byte]) {
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.Null()
		} else {
			b.Bytes(v)
		}
		if b.EndRow() != nil {
			return
		}
	}
}

func setStrings(b *datatable.Builder, c cells[string]) {
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.Null()
		} else {
			b.String(v)
		}
		if b.EndRow() != nil {
			return
		}
	}
}

func setIntArrays(b *datatable.Builder, c cells[[]int32]) {
	for i, v := range c.values {
		if c.nulls.has(i) {
			b.Null()
		} else {
			b.IntArray(v)
		}
		if b.EndRow() != nil {
			return
		}
	}
}
