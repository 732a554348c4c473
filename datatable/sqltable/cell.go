package sqltable

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tablewire/tablewire/datatable"
)

func supported(t datatable.Type) bool {
	switch t {
	case datatable.TypeInt, datatable.TypeLong, datatable.TypeFloat, datatable.TypeDouble,
		datatable.TypeBoolean, datatable.TypeTimestamp, datatable.TypeString, datatable.TypeJSON,
		datatable.TypeBytes, datatable.TypeUUID, datatable.TypeBigDecimal:
		return true
	}
	return arraySetters[t] != nil
}

// setCell sets b's next cell, which is null or not an array, and reports
// whether the cell holds value unchanged. If not, the row must not be ended.
func setCell(b *datatable.Builder, c *datatable.Column, value any) bool {
	if value == nil {
		b.Null()
		return true
	}
	switch c.Logical.Kind {
	case datatable.KindDate, datatable.KindTimestamp:
		return setTime(b, c.Logical, value)
	case datatable.KindTime, datatable.KindDuration:
		return setClock(b, c.Logical, value)
	}
	switch c.Type {
	case datatable.TypeInt:
		v, ok := asInt32(value)
		b.Int(v)
		return ok
	case datatable.TypeLong:
		v, ok := asInteger(value)
		b.Long(v)
		return ok
	case datatable.TypeFloat:
		v, ok := asFloat32(value)
		b.Float(v)
		return ok
	case datatable.TypeDouble:
		v, ok := asReal(value)
		b.Double(v)
		return ok
	case datatable.TypeBoolean:
		v, ok := asBoolean(value)
		b.Bool(v)
		return ok
	case datatable.TypeTimestamp:
		v, ok := value.(time.Time)
		b.Timestamp(v)
		return ok && fitsTimestamp(v)
	case datatable.TypeString, datatable.TypeJSON:
		v, ok := asString(value)
		b.String(v)
		return ok
	case datatable.TypeUUID:
		v, ok := asUUID(value)
		b.UUID(v)
		return ok
	case datatable.TypeBigDecimal:
		return setDecimal(b, value)
	default:
		v, ok := asBytes(value)
		b.Bytes(v)
		return ok
	}
}

// setDecimal makes no big.Int for a value of up to 38 digits.
func setDecimal(b *datatable.Builder, value any) bool {
	if v, ok := value.(int64); ok {
		b.Decimal128(datatable.NewDecimal128(v, 0))
		return true
	}
	if text, ok := asText(value); ok {
		if v, err := datatable.ParseDecimal128(text); err == nil {
			b.Decimal128(v)
			return true
		}
	}
	v, ok := asDecimal(value)
	b.Decimal(v)
	return ok
}

// fitsDouble refuses even those larger integers that a DOUBLE happens to hold,
// because they would be printed with other digits.
func fitsDouble(v int64) bool { return -1<<53 <= v && v <= 1<<53 }

func fitsTimestamp(v time.Time) bool { return time.UnixMilli(v.UnixMilli()).Equal(v) }

func asInt32(value any) (int32, bool) {
	v, ok := asInteger(value)
	return int32(v), ok && v == int64(int32(v))
}

func asInteger(value any) (int64, bool) {
	if v, ok := value.(datatable.Decimal); ok {
		n, err := parseLong(v.PlainString())
		return n, err == nil
	}
	if v, ok := value.(float64); ok {
		// Comparing bits also refuses -0.0.
		return int64(v), math.Abs(v) <= 1<<53 && math.Float64bits(float64(int64(v))) == math.Float64bits(v)
	}
	v, ok := value.(int64)
	return v, ok
}

func asFloat32(value any) (float32, bool) {
	v, ok := asReal(value)
	return float32(v), ok && (v == float64(float32(v)) || math.IsNaN(v))
}

func asReal(value any) (float64, bool) {
	if v, ok := value.(int64); ok {
		return float64(v), fitsDouble(v)
	}
	v, ok := value.(float64)
	return v, ok
}

func asBoolean(value any) (v, ok bool) {
	if n, ok := value.(int64); ok {
		return n == 1, n == 0 || n == 1
	}
	v, ok = value.(bool)
	return v, ok
}

func asUUID(value any) (datatable.UUID, bool) {
	if raw, ok := value.([]byte); ok && len(raw) == len(datatable.UUID{}) {
		return datatable.UUID(raw), true
	}
	v, err := datatable.ParseUUID(spell(value))
	return v, err == nil
}

func asDecimal(value any) (datatable.Decimal, bool) {
	if v, ok := value.(datatable.Decimal); ok {
		return v, true
	}
	v, err := datatable.ParseDecimal(spell(value))
	return v, err == nil
}

func asString(value any) (string, bool) {
	v := spell(value)
	return v, utf8.ValidString(v)
}

func asBytes(value any) ([]byte, bool) {
	if v, ok := value.([]byte); ok {
		return v, true
	}
	return []byte(spell(value)), true
}

// asText takes only what is text already, whereas asString spells anything.
func asText(value any) (string, bool) {
	if v, ok := value.([]byte); ok {
		return string(v), true
	}
	v, ok := value.(string)
	return v, ok
}

// spell formats value as text from which it can be read back exactly.
func spell(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case []byte:
		return string(v)
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return spellReal(v)
	case datatable.Decimal:
		return v.PlainString()
	case time.Time:
		if _, offset := v.Zone(); offset%60 != 0 {
			v = v.UTC() // RFC 3339 would drop the offset's seconds
		}
		return v.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}

// spellReal follows SQLite's layout, in which a real always has a point.
func spellReal(v float64) string {
	if math.IsInf(v, 0) || math.IsNaN(v) {
		return strings.TrimPrefix(fmt.Sprint(v), "+")
	}
	format := byte('f')
	if size := math.Abs(v); size != 0 && (size < 1e-4 || size >= 1e15) {
		format = 'e'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(v, format, -1, 64), "e")
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	if scientific {
		return digits + "e" + exponent
	}
	return digits
}

// sketch describes a value briefly, for an error.
func sketch(value any) string {
	switch v := value.(type) {
	case []byte:
		return fmt.Sprintf("a blob of %d bytes", len(v))
	case string:
		if !utf8.ValidString(v) {
			return fmt.Sprintf("the text %.40q, which is not UTF-8", v)
		}
		return fmt.Sprintf("the text %.40q", v)
	}
	return fmt.Sprintf("the value %.100s", spell(value))
}
