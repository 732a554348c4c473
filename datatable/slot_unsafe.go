//go:build !purego && !race

package datatable

import "unsafe"

// These leave out the bounds checks of each cell; docs/performance.md has what that is
// worth. They are made once a row instead: the window always has room for a whole
// row at base, and at passes a slot only if expects has its type, so it stops at the width.
//
// The race detector never sees this file. After a change to the builder, also run the
// package's tests without -race, with and without -tags purego.

func (b *Builder) expected() Type {
	return *(*Type)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b.expects)), b.at))
}

func (b *Builder) slot32() *[4]byte {
	return (*[4]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b.window)), b.base+b.at))
}

func (b *Builder) slot64() *[8]byte {
	return (*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b.window)), b.base+b.at))
}

// rule returns that of the next cell.
func (b *Builder) rule() *cellRule {
	return *(**cellRule)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b.rules)), uintptr(b.at)*(unsafe.Sizeof(b.rules[0])/4)))
}
