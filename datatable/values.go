package datatable

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"
)

// Value is the set of Go types that cells are read as and appended from.
//
//	int32      INT                int64    LONG, TIMESTAMP (Unix milliseconds)
//	float32    FLOAT              float64  DOUBLE
//	bool       BOOLEAN            string   STRING, JSON
//	time.Time  TIMESTAMP          []byte   BYTES
//	UUID       UUID               Decimal  BIG_DECIMAL
//	Map        MAP                Object   OBJECT
//
// An array column takes a slice of its element's Go type. A column with a
// [Logical] type takes that of its plain type, and also:
//
//	time.Time      date, timestamp      time.Duration   time, duration
//	int8, int16    the same             uint8 to uint64 the same
//
// Any BIG_DECIMAL column also takes a [Decimal128].
type Value interface {
	int32 | int64 | float32 | float64 | bool | time.Time | string | []byte |
		UUID | Decimal | Map | Object |
		[]int32 | []int64 | []float32 | []float64 | []bool | []time.Time | []string | [][]byte |
		[]UUID | []Decimal |
		Decimal128 | time.Duration | int8 | int16 | uint8 | uint16 | uint32 | uint64
}

// Borrowed is the bytes of a STRING, JSON or BYTES cell, still in the table's
// pages. It is read-only, and valid until the table is released.
type Borrowed []byte

// A Map is a MAP cell. Each value is any JSON value.
type Map map[string]json.RawMessage

// An Object is an OBJECT cell: an opaque aggregation state.
type Object struct {
	// Tag names the Java codec that reads Payload.
	Tag int32
	// Payload must not be empty, since the format reads that as null.
	Payload []byte
}

// nullObjectTag marks an in-band null. Java reads it even when the length is 0.
const nullObjectTag = 100

// A UUID is 16 bytes in the order of its text form.
type UUID [16]byte

// ParseUUID reads the form 123e4567-e89b-12d3-a456-426614174000, in either case.
func ParseUUID(s string) (UUID, error) {
	var u UUID
	if len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' {
		if _, err := hex.Decode(u[:], []byte(s[:8]+s[9:13]+s[14:18]+s[19:23]+s[24:])); err == nil {
			return u, nil
		}
	}
	return UUID{}, fmt.Errorf("datatable: %.50q is not a UUID of the form 123e4567-e89b-12d3-a456-426614174000", s)
}

// String returns the canonical lowercase form.
func (u UUID) String() string {
	s := hex.EncodeToString(u[:])
	return s[:8] + "-" + s[8:12] + "-" + s[12:16] + "-" + s[16:20] + "-" + s[20:]
}

// MarshalText implements [encoding.TextMarshaler].
func (u UUID) MarshalText() ([]byte, error) { return []byte(u.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler] with [ParseUUID].
func (u *UUID) UnmarshalText(text []byte) (err error) {
	*u, err = ParseUUID(string(text))
	return err
}
