//go:build purego || race

package datatable

import "encoding/binary"

// The twins of word_unsafe.go.

func wordAt(s string, at uint) uint64 { return binary.LittleEndian.Uint64([]byte(s[at:][:8])) }

func halfWordAt(s string, at uint) uint64 {
	return uint64(binary.LittleEndian.Uint32([]byte(s[at:][:4])))
}
