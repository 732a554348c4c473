//go:build !purego

package datatable

import "unsafe"

// The assembly has no bounds check per value and, unlike Go, can prefetch the
// next batch. docs/performance.md has what that is worth.

//go:noescape
func scatterRows(slots *byte, stride int, lanes []lane, start, n int)

//go:noescape
func gather32(slots *byte, stride int, values unsafe.Pointer, n int)

//go:noescape
func gather64(slots *byte, stride int, values unsafe.Pointer, n int)

//go:noescape
func gatherWidening(slots *byte, stride int, values *uint64, n int)

//go:noescape
func gatherTile32(slots *byte, stride int, values *byte, n int)

//go:noescape
func gatherTile64(slots *byte, stride int, values *byte, n int)

// A lane is a [plainLane] that assembly can read.
type lane struct {
	values               unsafe.Pointer
	length, size, offset int
}

func newLane[T number](values []T, offset int) lane {
	return lane{unsafe.Pointer(unsafe.SliceData(values)), len(values), int(unsafe.Sizeof(values[0])), offset}
}

func scatterLanes(slots []byte, stride int, lanes []lane, start, n int) {
	if n <= 0 || len(lanes) == 0 {
		return
	}
	for i := range lanes {
		if l := &lanes[i]; start < 0 || start+n > l.length || (n-1)*stride+l.offset+l.size > len(slots) {
			panic("datatable: a transpose is out of range")
		}
	}
	scatterRows(&slots[0], stride, lanes, start, n)
}

func scatter[T number](slots []byte, stride int, values []T) {
	scatterLanes(slots, stride, []lane{newLane(values, 0)}, 0, len(values))
}

func gather[T number](values []T, slots []byte, stride int) {
	if len(values) == 0 {
		return
	}
	size := int(unsafe.Sizeof(values[0]))
	_ = slots[(len(values)-1)*stride+size-1]
	if size == 4 {
		gather32(&slots[0], stride, unsafe.Pointer(&values[0]), len(values))
	} else {
		gather64(&slots[0], stride, unsafe.Pointer(&values[0]), len(values))
	}
}

func gatherBytes(values []byte, size int, slots []byte, stride int) {
	n := len(values) / size
	_ = slots[(n-1)*stride+size-1]
	if size == 4 {
		gatherTile32(&slots[0], stride, &values[0], n)
	} else {
		gatherTile64(&slots[0], stride, &values[0], n)
	}
}

func gatherSlots(values []uint64, size int, slots []byte, stride int) {
	_ = slots[(len(values)-1)*stride+size-1]
	if size == 4 {
		gatherWidening(&slots[0], stride, &values[0], len(values))
	} else {
		gather64(&slots[0], stride, unsafe.Pointer(&values[0]), len(values))
	}
}
