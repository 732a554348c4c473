package datatable

import (
	"encoding/binary"
	"iter"
	"time"
)

// beginArray sets the slot of an array of n elements, if one of type t is next.
func (b *Builder) beginArray(t Type, n int) bool {
	if !b.wants(t) {
		return false
	}
	b.storeRef(n)
	return true
}

// whileSound yields an array's elements until the builder fails, so that a limit stops a long one.
func whileSound[T any](b *Builder, elements []T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, e := range elements {
			if b.err != nil || !yield(e) {
				return
			}
		}
	}
}

// inPlace sets the slot of an array of n elements of the given size, and returns where to write
// them. It returns false, and does nothing, unless the array is next and fits in the current page.
func (b *Builder) inPlace(t Type, n, size int) (elements []byte, ok bool) {
	spare := b.variable.BorrowSpare()
	if uint64(n)*uint64(size) > uint64(len(spare)) || b.expected() != t {
		return nil, false
	}
	b.storeRef(n)
	b.variable.Advance(n * size)
	return spare, true
}

// IntArray sets an INT_ARRAY cell. Like every array setter, it takes nil as empty, not null.
func (b *Builder) IntArray(v []int32) {
	if out, ok := b.inPlace(TypeIntArray, len(v), 4); ok {
		for i, x := range v {
			binary.BigEndian.PutUint32(out[4*i:], uint32(x))
		}
	} else if b.beginArray(TypeIntArray, len(v)) {
		for x := range whileSound(b, v) {
			b.putUint32(&b.variable, uint32(x))
		}
	}
}

// LongArray sets a LONG_ARRAY cell, or a TIMESTAMP_ARRAY cell from Unix milliseconds.
func (b *Builder) LongArray(v []int64) {
	if out, ok := b.inPlace(TypeLongArray, len(v), 8); ok {
		for i, x := range v {
			binary.BigEndian.PutUint64(out[8*i:], uint64(x))
		}
	} else if b.beginArray(TypeLongArray, len(v)) {
		for x := range whileSound(b, v) {
			b.putUint64(&b.variable, uint64(x))
		}
	}
}

// FloatArray sets a FLOAT_ARRAY cell.
func (b *Builder) FloatArray(v []float32) {
	if out, ok := b.inPlace(TypeFloatArray, len(v), 4); ok {
		for i, x := range v {
			binary.BigEndian.PutUint32(out[4*i:], javaBits32(x))
		}
	} else if b.beginArray(TypeFloatArray, len(v)) {
		for x := range whileSound(b, v) {
			b.putUint32(&b.variable, javaBits32(x))
		}
	}
}

// DoubleArray sets a DOUBLE_ARRAY cell.
func (b *Builder) DoubleArray(v []float64) {
	if out, ok := b.inPlace(TypeDoubleArray, len(v), 8); ok {
		for i, x := range v {
			binary.BigEndian.PutUint64(out[8*i:], javaBits64(x))
		}
	} else if b.beginArray(TypeDoubleArray, len(v)) {
		for x := range whileSound(b, v) {
			b.putUint64(&b.variable, javaBits64(x))
		}
	}
}

// BoolArray sets a BOOLEAN_ARRAY cell.
func (b *Builder) BoolArray(v []bool) {
	if b.beginArray(TypeBooleanArray, len(v)) {
		for x := range whileSound(b, v) {
			b.putUint32(&b.variable, boolWord(x))
		}
	}
}

// TimestampArray sets a TIMESTAMP_ARRAY cell, rounding down to milliseconds.
func (b *Builder) TimestampArray(v []time.Time) {
	if b.rule().typ != TypeTimestampArray {
		b.refuse(TypeTimestampArray)
		return
	}
	cell := b.at
	b.storeRef(len(v))
	for x := range whileSound(b, v) {
		millis, ok := scaleSeconds(x.Unix(), int64(x.Nanosecond())/1e6, 1e3)
		if !ok {
			b.failYear(cell, x, time.Millisecond)
		}
		b.putUint64(&b.variable, uint64(millis))
	}
}

// StringArray sets a STRING_ARRAY cell. Each element must be valid UTF-8.
func (b *Builder) StringArray(v []string) {
	if cell := b.at; b.beginArray(TypeStringArray, len(v)) {
		for x := range whileSound(b, v) {
			b.putUint32(&b.variable, b.intern(x, cell))
		}
	}
}

// BytesArray sets a BYTES_ARRAY cell.
func (b *Builder) BytesArray(v [][]byte) {
	if b.beginArray(TypeBytesArray, len(v)) {
		for x := range whileSound(b, v) {
			b.putElement(x)
		}
	}
}

// UUIDArray sets a UUID_ARRAY cell.
func (b *Builder) UUIDArray(v []UUID) {
	if b.beginArray(TypeUUIDArray, len(v)) {
		for x := range whileSound(b, v) {
			b.putElement(x[:])
		}
	}
}

// DecimalArray sets a BIG_DECIMAL_ARRAY cell.
func (b *Builder) DecimalArray(v []Decimal) {
	if cell := b.at; b.beginArray(TypeBigDecimalArray, len(v)) {
		for x := range whileSound(b, v) {
			if b.stageDecimal(cell, x) {
				b.putElement(b.staging)
			}
		}
	}
}

func (b *Builder) putElement(data []byte) {
	b.putUint32(&b.variable, uint32(len(data)))
	put(b, &b.variable, data)
}
