package param

import (
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/tablewire/tablewire/datatable"
)

// A Kind is the type of a [Value]. Later releases may add some, so refuse any that you do not know.
type Kind uint8

// The kinds.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindFloat
	KindText
	KindBytes
	KindTime
	KindDecimal
)

var kindNames = [...]string{"null", "bool", "int", "float", "text", "bytes", "time", "decimal"}

func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("Kind(%d)", uint8(k))
	}
	return kindNames[k]
}

// A Value is one immutable value of any [Kind]. The zero value is null. Two are
// == if they have the same kind and the same bits. Each getter reports whether
// the value is of its kind, and converts nothing.
type Value struct {
	kind   Kind
	nanos  int32
	number int64
	text   string
}

// Null returns the null value.
func Null() Value { return Value{} }

// Bool returns a boolean.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, number: 1}
	}
	return Value{kind: KindBool}
}

// Int returns an integer.
func Int(n int64) Value { return Value{kind: KindInt, number: n} }

// Float returns a floating-point number.
func Float(f float64) Value { return Value{kind: KindFloat, number: int64(math.Float64bits(f))} }

// Text returns text, which must be UTF-8.
func Text(s string) Value { return Value{kind: KindText, text: s} }

// Bytes returns a copy of b. Nil is empty, not null.
func Bytes(b []byte) Value { return Value{kind: KindBytes, text: string(b)} }

// Time returns an instant, to the nanosecond and without its zone. In UTC, its year must be from 0 to 9999.
func Time(t time.Time) Value {
	return Value{kind: KindTime, number: t.Unix(), nanos: int32(t.Nanosecond())}
}

// Decimal returns an exact number, with its scale. Written out, it must have at most 1,024 characters.
func Decimal(d datatable.Decimal) Value { return Value{kind: KindDecimal, text: d.String()} }

// Kind returns v's type.
func (v Value) Kind() Kind { return v.kind }

// Len returns the bytes that v holds for text, bytes or a decimal's digits. It is 0 for the other kinds.
func (v Value) Len() int { return len(v.text) }

// Bool returns a boolean's value.
func (v Value) Bool() (b, ok bool) { return as(v, KindBool, v.number != 0) }

// Int returns an integer's value.
func (v Value) Int() (int64, bool) { return as(v, KindInt, v.number) }

// Float returns a floating-point number's value.
func (v Value) Float() (float64, bool) {
	return as(v, KindFloat, math.Float64frombits(uint64(v.number)))
}

// Text returns text's value.
func (v Value) Text() (string, bool) { return as(v, KindText, v.text) }

// Bytes returns a copy of the bytes, which is not nil even if it is empty.
func (v Value) Bytes() ([]byte, bool) {
	if v.kind != KindBytes {
		return nil, false
	}
	return []byte(v.text), true
}

// Time returns the instant, in UTC.
func (v Value) Time() (time.Time, bool) {
	return as(v, KindTime, time.Unix(v.number, int64(v.nanos)).UTC())
}

// Decimal returns a decimal's value.
func (v Value) Decimal() (datatable.Decimal, bool) {
	if v.kind != KindDecimal {
		return datatable.Decimal{}, false
	}
	d, err := datatable.ParseDecimal(v.text)
	return d, err == nil
}

func as[T any](v Value, kind Kind, value T) (_ T, ok bool) {
	if v.kind != kind {
		return *new(T), false
	}
	return value, true
}

const (
	// The years that RFC 3339 can write, in Unix seconds.
	firstSecond, lastSecond = -62167219200, 253402300799
	// maxDecimalLength keeps parsing, whose time grows faster than the digits, cheap.
	maxDecimalLength = 1024
)

var errLongDecimal = fmt.Errorf("a decimal can have at most %d characters", maxDecimalLength)

func (v Value) check() error {
	switch {
	case v.kind == KindText && !utf8.ValidString(v.text):
		return errors.New("the text is not UTF-8; send it as bytes")
	case v.kind == KindTime && (v.number < firstSecond || v.number > lastSecond):
		return errors.New("the time is outside the years 0 to 9999")
	case v.kind == KindDecimal && len(v.text) > maxDecimalLength:
		return errLongDecimal
	}
	return nil
}
