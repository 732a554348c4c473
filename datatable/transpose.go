package datatable

import (
	"encoding/binary"
	"math"
)

// These loops transpose numbers between a column's slice and its slots. They
// are spelled out per type because a generic one would make a call per value.

func scatterInts(slots []byte, stride int, values []int32) {
	at := 0
	for _, v := range values {
		binary.BigEndian.PutUint32(slots[at:at+4:at+4], uint32(v))
		at += stride
	}
}

func gatherInts(values []int32, slots []byte, stride int) {
	at := 0
	for i := range values {
		values[i] = int32(binary.BigEndian.Uint32(slots[at : at+4 : at+4]))
		at += stride
	}
}

func scatterLongs(slots []byte, stride int, values []int64) {
	at := 0
	for _, v := range values {
		binary.BigEndian.PutUint64(slots[at:at+8:at+8], uint64(v))
		at += stride
	}
}

func gatherLongs(values []int64, slots []byte, stride int) {
	at := 0
	for i := range values {
		values[i] = int64(binary.BigEndian.Uint64(slots[at : at+8 : at+8]))
		at += stride
	}
}

func scatterFloats(slots []byte, stride int, values []float32) {
	at := 0
	for _, v := range values {
		binary.BigEndian.PutUint32(slots[at:at+4:at+4], math.Float32bits(v))
		at += stride
	}
}

func gatherFloats(values []float32, slots []byte, stride int) {
	at := 0
	for i := range values {
		values[i] = math.Float32frombits(binary.BigEndian.Uint32(slots[at : at+4 : at+4]))
		at += stride
	}
}

func scatterDoubles(slots []byte, stride int, values []float64) {
	at := 0
	for _, v := range values {
		binary.BigEndian.PutUint64(slots[at:at+8:at+8], math.Float64bits(v))
		at += stride
	}
}

func gatherDoubles(values []float64, slots []byte, stride int) {
	at := 0
	for i := range values {
		values[i] = math.Float64frombits(binary.BigEndian.Uint64(slots[at : at+8 : at+8]))
		at += stride
	}
}
