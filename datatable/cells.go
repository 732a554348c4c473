package datatable

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/tablewire/tablewire/databuffer"
)

// Int sets an INT cell.
func (b *Builder) Int(v int32) { b.set32(TypeInt, uint32(v)) }

// Long sets a LONG cell, or a TIMESTAMP cell from Unix milliseconds.
func (b *Builder) Long(v int64) { b.set64(TypeLong, uint64(v)) }

// Float sets a FLOAT cell.
func (b *Builder) Float(v float32) { b.set32(TypeFloat, math.Float32bits(v)) }

// Double sets a DOUBLE cell.
func (b *Builder) Double(v float64) { b.set64(TypeDouble, math.Float64bits(v)) }

// Bool sets a BOOLEAN cell.
func (b *Builder) Bool(v bool) { b.set32(TypeBoolean, boolWord(v)) }

func (b *Builder) set32(t Type, slot uint32) {
	if b.expected() != t {
		b.refuse(t)
		return
	}
	b.store32(slot)
}

func (b *Builder) set64(t Type, slot uint64) {
	if b.expected() != t {
		b.refuse(t)
		return
	}
	b.store64(slot)
}

// store32, store64 and storeRef are for callers that have checked the next cell's type.
func (b *Builder) store32(slot uint32) {
	binary.BigEndian.PutUint32(b.slot32()[:], slot)
	b.at += 4
}

func (b *Builder) store64(slot uint64) {
	binary.BigEndian.PutUint64(b.slot64()[:], slot)
	b.at += 8
}

// storeRef sets a slot to n and the offset of whatever is next written to the variable section.
func (b *Builder) storeRef(n int) {
	putRef(b.slot64(), b.variable.Len(), n)
	b.at += 8
}

// wants reports whether the next cell has the plain type t, and refuses it otherwise.
func (b *Builder) wants(t Type) bool {
	if b.expected() != t {
		b.refuse(t)
		return false
	}
	return true
}

// String sets a STRING or JSON cell, which must be valid UTF-8. JSON text is not checked further.
func (b *Builder) String(v string) {
	if b.wants(TypeString) {
		b.store32(b.intern(v, b.at))
	}
}

// Bytes sets a BYTES cell.
func (b *Builder) Bytes(v []byte) { b.setBytes(TypeBytes, v) }

func (b *Builder) setBytes(t Type, v []byte) {
	if b.wants(t) {
		b.storeRef(len(v))
		if spare := b.variable.BorrowSpare(); len(v) <= len(spare) {
			b.variable.Advance(copy(spare, v))
		} else {
			put(b, &b.variable, v)
		}
	}
}

// UUID sets a UUID cell.
func (b *Builder) UUID(v UUID) {
	spare := b.variable.BorrowSpare()
	if len(spare) < len(v) || b.expected() != TypeUUID {
		b.setBytes(TypeUUID, v[:])
		return
	}
	*(*UUID)(spare) = v
	b.storeRef(len(v))
	b.variable.Advance(len(v))
}

// Map sets a MAP cell. Each value must be valid JSON. A nil Map is empty, not null.
func (b *Builder) Map(v Map) {
	if !b.wants(TypeMap) {
		return
	}
	out := appendInt(b.staging[:0], len(v))
	for _, key := range slices.Sorted(maps.Keys(v)) {
		out = appendInt(appendString(out, key), 0)
		start := len(out)
		compact := bytes.NewBuffer(out)
		err := json.Compact(compact, v[key])
		if err == nil && (!utf8.ValidString(key) || !utf8.Valid(v[key])) {
			err = errInvalidUTF8
		}
		if err != nil {
			b.failCell(b.at, fmt.Errorf("map key %.80q: %w", key, err))
			return
		}
		out = compact.Bytes()
		binary.BigEndian.PutUint32(out[start-4:], uint32(len(out)-start))
	}
	b.staging = out
	b.setBytes(TypeMap, out)
}

// Object sets an OBJECT cell.
func (b *Builder) Object(v Object) {
	if !b.wants(TypeObject) {
		return
	}
	if len(v.Payload) == 0 {
		b.failCell(b.at, errors.New("an empty payload would be read as null"))
		return
	}
	b.storeRef(len(v.Payload))
	b.putUint32(&b.variable, uint32(v.Tag))
	put(b, &b.variable, v.Payload)
}

func (b *Builder) putUint32(w *databuffer.Writer, v uint32) {
	if spare := w.BorrowSpare(); len(spare) >= 4 {
		binary.BigEndian.PutUint32(spare, v)
		w.Advance(4)
		return
	}
	var word [4]byte
	binary.BigEndian.PutUint32(word[:], v)
	put(b, w, word[:])
}

func (b *Builder) putUint64(w *databuffer.Writer, v uint64) {
	if spare := w.BorrowSpare(); len(spare) >= 8 {
		binary.BigEndian.PutUint64(spare, v)
		w.Advance(8)
		return
	}
	b.putUint32(w, uint32(v>>32))
	b.putUint32(w, uint32(v))
}

func boolWord(v bool) uint32 {
	if v {
		return 1
	}
	return 0
}

// javaBits32 and javaBits64 give every NaN the bits of Java's own.
func javaBits32(v float32) uint32 {
	if math.IsNaN(float64(v)) {
		return 0x7FC00000
	}
	return math.Float32bits(v)
}

func javaBits64(v float64) uint64 {
	if math.IsNaN(v) {
		return 0x7FF8000000000000
	}
	return math.Float64bits(v)
}

// canonicalizeNaNs rewrites the row in progress, which spares the setters a branch.
func (b *Builder) canonicalizeNaNs() {
	for _, offset := range b.offsets {
		slot := b.window[b.base+offset:]
		if t := b.expects[offset]; t == TypeFloat {
			binary.BigEndian.PutUint32(slot, javaBits32(math.Float32frombits(binary.BigEndian.Uint32(slot))))
		} else if t == TypeDouble {
			binary.BigEndian.PutUint64(slot, javaBits64(math.Float64frombits(binary.BigEndian.Uint64(slot))))
		}
	}
}
