package datatable

import (
	"encoding/binary"
	"math"
)

type number interface {
	int32 | int64 | float32 | float64
}

// plainScatter and plainGather transpose numbers between a column's slice and
// slots that lie stride bytes apart. They are the twins of the assembly.

func plainScatter[T number](slots []byte, stride int, values []T) {
	switch values := any(values).(type) {
	case []int32:
		for i, v := range values {
			binary.BigEndian.PutUint32(slots[i*stride:], uint32(v))
		}
	case []int64:
		for i, v := range values {
			binary.BigEndian.PutUint64(slots[i*stride:], uint64(v))
		}
	case []float32:
		for i, v := range values {
			binary.BigEndian.PutUint32(slots[i*stride:], math.Float32bits(v))
		}
	case []float64:
		for i, v := range values {
			binary.BigEndian.PutUint64(slots[i*stride:], math.Float64bits(v))
		}
	}
}

func plainGather[T number](values []T, slots []byte, stride int) {
	switch values := any(values).(type) {
	case []int32:
		for i := range values {
			values[i] = int32(binary.BigEndian.Uint32(slots[i*stride:]))
		}
	case []int64:
		for i := range values {
			values[i] = int64(binary.BigEndian.Uint64(slots[i*stride:]))
		}
	case []float32:
		for i := range values {
			values[i] = math.Float32frombits(binary.BigEndian.Uint32(slots[i*stride:]))
		}
	case []float64:
		for i := range values {
			values[i] = math.Float64frombits(binary.BigEndian.Uint64(slots[i*stride:]))
		}
	}
}

// plainGatherSlots is plainGather for slots of size bytes, whatever they hold.
func plainGatherSlots(values []uint64, size int, slots []byte, stride int) {
	if size == 4 {
		for i := range values {
			values[i] = uint64(binary.BigEndian.Uint32(slots[i*stride:]))
		}
		return
	}
	for i := range values {
		values[i] = binary.BigEndian.Uint64(slots[i*stride:])
	}
}

// plainGatherBytes is plainGather for values of size bytes, which it writes in the processor's own order.
func plainGatherBytes(values []byte, size int, slots []byte, stride int) {
	for i := range len(values) / size {
		if size == 4 {
			binary.NativeEndian.PutUint32(values[4*i:], binary.BigEndian.Uint32(slots[i*stride:]))
		} else {
			binary.NativeEndian.PutUint64(values[8*i:], binary.BigEndian.Uint64(slots[i*stride:]))
		}
	}
}

// A plainLane is a column of numbers, with the offset of its slot in a row. It
// writes n of them, from start on, to the rows at slots.
type plainLane func(slots []byte, stride, start, n int)

func newPlainLane[T number](values []T, offset int) plainLane {
	return func(slots []byte, stride, start, n int) { plainScatter(slots[offset:], stride, values[start:][:n]) }
}
