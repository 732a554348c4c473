//go:build !purego

package datatable

import "unsafe"

// The assembly has no bounds check per value and, unlike Go, can prefetch the
// next batch of a column. docs/performance.md has what that is worth.

//go:noescape
func scatter32(slots *byte, stride int, values unsafe.Pointer, n int)

//go:noescape
func scatter64(slots *byte, stride int, values unsafe.Pointer, n int)

//go:noescape
func gather32(slots *byte, stride int, values unsafe.Pointer, n int)

//go:noescape
func gather64(slots *byte, stride int, values unsafe.Pointer, n int)

// covers panics unless slots has room for every value, and reports whether there is any.
func covers[T number](slots []byte, stride int, values []T) bool {
	if len(values) == 0 {
		return false
	}
	_ = slots[(len(values)-1)*stride+int(unsafe.Sizeof(values[0]))-1]
	return true
}

func scatter[T number](slots []byte, stride int, values []T) {
	switch {
	case !covers(slots, stride, values):
	case unsafe.Sizeof(values[0]) == 4:
		scatter32(&slots[0], stride, unsafe.Pointer(&values[0]), len(values))
	default:
		scatter64(&slots[0], stride, unsafe.Pointer(&values[0]), len(values))
	}
}

func gather[T number](values []T, slots []byte, stride int) {
	switch {
	case !covers(slots, stride, values):
	case unsafe.Sizeof(values[0]) == 4:
		gather32(&slots[0], stride, unsafe.Pointer(&values[0]), len(values))
	default:
		gather64(&slots[0], stride, unsafe.Pointer(&values[0]), len(values))
	}
}
