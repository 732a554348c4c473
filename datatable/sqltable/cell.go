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
func setCell(b *datatable.Builder, t datatable.Type, value any) bool {
	if value == nil {
		b.Null()
		return true
	}
	switch t {
	case datatable.TypeInt:
		v, ok := asInteger(value)
		b.Int(int32(v))
		return ok && v == int64(int32(v))
	case datatable.TypeLong:
		v, ok := asInteger(value)
		b.Long(v)
		return ok
	case datatable.TypeFloat:
		v, ok := asReal(value)
		b.Float(float32(v))
		return ok && (v == float64(float32(v)) || math.IsNaN(v))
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
		v := spell(value)
		b.String(v)
		return utf8.ValidString(v)
	case datatable.TypeUUID:
		v, ok := asUUID(value)
		b.UUID(v)
		return ok
	case datatable.TypeBigDecimal:
		v, err := datatable.ParseDecimal(spell(value))
		b.Decimal(v)
		return err == nil
	default:
		v, ok := value.([]byte)
		if !ok {
			v = []byte(spell(value))
		}
		b.Bytes(v)
		return true
	}
}

// fitsDouble refuses even those larger integers that a DOUBLE happens to hold,
// because they would be printed with other digits.
func fitsDouble(v int64) bool { return -1<<53 <= v && v <= 1<<53 }

func fitsTimestamp(v time.Time) bool { return time.UnixMilli(v.UnixMilli()).Equal(v) }

func asInteger(value any) (int64, bool) {
	if v, ok := value.(float64); ok {
		// Comparing bits also refuses -0.0.
		return int64(v), math.Abs(v) <= 1<<53 && math.Float64bits(float64(int64(v))) == math.Float64bits(v)
	}
	v, ok := value.(int64)
	return v, ok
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

// spell returns text from which value can be read back exactly.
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
	return "the value " + spell(value)
}

// castFor returns the SQL type of a column that would hold value and its neighbours.
func castFor(value any) string {
	if kindOf(value) == kindBinary {
		return "BLOB"
	}
	return "TEXT"
}
