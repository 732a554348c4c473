//go:build !purego && !race

package datatable

import (
	"encoding/binary"
	"unsafe"
)

// Slicing a string and converting it to bytes costs several times the load itself. Every caller
// has just tested the string's length. The note on tests in slot_unsafe.go applies here too.

func wordAt(s string, at uint) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), at))[:])
}

func halfWordAt(s string, at uint) uint64 {
	return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), at))[:]))
}
