package sqltable

import (
	"cmp"
	"database/sql"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"strings"
	"time"

	"github.com/tablewire/tablewire/datatable"
)

var duckRules = map[string]rule{
	"BOOLEAN": plain(datatable.TypeBoolean),
	"TINYINT": ofKind(datatable.KindInt8), "UTINYINT": ofKind(datatable.KindUint8),
	"SMALLINT": ofKind(datatable.KindInt16), "USMALLINT": ofKind(datatable.KindUint16),
	"INTEGER": plain(datatable.TypeInt), "UINTEGER": ofKind(datatable.KindUint32),
	"BIGINT": plain(datatable.TypeLong), "UBIGINT": ofKind(datatable.KindUint64),
	"HUGEINT": decimal(39, 0), "UHUGEINT": decimal(39, 0), "BIGNUM": plain(datatable.TypeBigDecimal),
	"FLOAT": plain(datatable.TypeFloat), "DOUBLE": plain(datatable.TypeDouble),
	"VARCHAR": plain(datatable.TypeString), "ENUM": plain(datatable.TypeString), "SQLNULL": plain(datatable.TypeString),
	"BIT":  plain(datatable.TypeString).converting(duckBits),
	"BLOB": plain(datatable.TypeBytes), "GEOMETRY": plain(datatable.TypeBytes),
	"UUID": plain(datatable.TypeUUID).converting(duckUUID),

	"INTERVAL":     plain(datatable.TypeString).converting(duckInterval),
	"TIME":         counting(datatable.KindTime, time.Microsecond).converting(timeOfDay),
	"TIMETZ":       plain(datatable.TypeString).converting(zonedTimeOfDay),
	"DATE":         ofKind(datatable.KindDate).converting(infinite(unixDays, math.MaxInt32)),
	"TIMESTAMP_S":  counting(datatable.KindTimestamp, time.Second).converting(infinite(time.Time.Unix, math.MaxInt64)),
	"TIMESTAMP_MS": counting(datatable.KindTimestamp, time.Millisecond).converting(infinite(time.Time.UnixMilli, math.MaxInt64)),
	"TIMESTAMP":    counting(datatable.KindTimestamp, time.Microsecond).converting(infinite(time.Time.UnixMicro, math.MaxInt64)),
	"TIMESTAMP_NS": counting(datatable.KindTimestamp, time.Nanosecond).converting(infinite(time.Time.UnixNano, math.MaxInt64)),
	"TIMESTAMPTZ":  instants(time.Microsecond).converting(infinite(time.Time.UnixMicro, math.MaxInt64)),
}

var arrayOf = map[datatable.Type]datatable.Type{
	datatable.TypeBoolean: datatable.TypeBooleanArray, datatable.TypeBigDecimal: datatable.TypeBigDecimalArray,
	datatable.TypeInt: datatable.TypeIntArray, datatable.TypeLong: datatable.TypeLongArray,
	datatable.TypeFloat: datatable.TypeFloatArray, datatable.TypeDouble: datatable.TypeDoubleArray,
	datatable.TypeString: datatable.TypeStringArray, datatable.TypeBytes: datatable.TypeBytesArray,
	datatable.TypeUUID: datatable.TypeUUIDArray,
}

func declareDuckDB(column *sql.ColumnType) rule {
	t := parseDuckType(column.DatabaseTypeName())
	return t.rule(t.arrayType() != 0)
}

func mendDuckDB(column *sql.ColumnType, named datatable.Type) rule {
	t := parseDuckType(column.DatabaseTypeName())
	switch t.name {
	case "LIST", "STRUCT", "MAP", "UNION", "JSON", "DECIMAL", "HUGEINT", "UHUGEINT", "BIGNUM", "INTERVAL":
	case "TIMETZ": // as a TIMESTAMP it would lose its offset
		if named != 0 {
			return rule{}
		}
	case "DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS", "TIMESTAMPTZ":
		return rule{convert: t.scalar.convert}
	case "UUID":
		if named != datatable.TypeString {
			return rule{}
		}
	default:
		return rule{}
	}
	r := t.rule(t.name == "LIST" && isArray(cmp.Or(named, t.arrayType())))
	r.logical = datatable.Logical{}
	return r
}

func (t *duckType) rule(asArray bool) rule {
	switch {
	case !t.readable():
		return rule{unreadable: true}
	case asArray:
		return plain(t.arrayType()).converting(t.members[0].elements)
	case t.scalar.fixed != 0:
		return t.scalar
	}
	return plain(datatable.TypeJSON).converting(t.toJSON)
}

// arrayType returns the array that holds a list of t's type, or zero. An array
// has no logical type, and a date or a time would be a bare number without one.
func (t *duckType) arrayType() datatable.Type {
	if t.name != "LIST" {
		return 0
	}
	element := t.members[0].scalar
	if element.logical.Unit != 0 || element.logical.Kind == datatable.KindDate {
		return 0
	}
	return arrayOf[element.fixed]
}

// elements converts each element of a list of t.
func (t *duckType) elements(value any) any {
	elements, _ := value.([]any)
	for i, element := range elements {
		if _, text := element.(string); t.name == "VARCHAR" && !text && element != nil {
			return refusal("a list of JSON") // which the driver declares as VARCHAR[]
		}
		if element != nil && t.scalar.convert != nil {
			elements[i] = t.scalar.convert(element)
		}
		if refused, ok := elements[i].(refusal); ok {
			return refused
		}
	}
	return value
}

func unixDays(v time.Time) int64 { return v.Unix() / int64(day/time.Second) }

// infinite returns a conversion that writes an infinite date or time as text. The driver
// gives it as the time whose count is plus or minus infinity.
func infinite(count func(time.Time) int64, infinity int64) func(any) any {
	return func(value any) any {
		v, ok := value.(time.Time)
		switch {
		case ok && count(v) == infinity:
			return "infinity"
		case ok && count(v) == -infinity:
			return "-infinity"
		}
		return value
	}
}

// field reads one field of a struct of the driver's, whose types cannot be imported here.
func field[T any](value any, name string) (v T, ok bool) {
	if s := reflect.ValueOf(value); s.Kind() == reflect.Struct {
		if f := s.FieldByName(name); f.IsValid() && f.CanInterface() {
			return reflect.TypeAssert[T](f)
		}
	}
	return v, false
}

func foreign(value any) refusal { return refusal(fmt.Sprintf("the driver's %T", value)) }

func duckDecimal(value any) any {
	digits, hasDigits := field[*big.Int](value, "Value")
	scale, hasScale := field[uint8](value, "Scale")
	if !hasDigits || !hasScale {
		return foreign(value)
	}
	return datatable.Decimal{Unscaled: digits, Scale: int16(scale)}
}

func duckUUID(value any) any {
	if raw, ok := value.([]byte); ok && len(raw) == len(datatable.UUID{}) {
		return datatable.UUID(raw)
	}
	return value
}

// duckBits is for nested values: only a whole cell is a string already.
func duckBits(value any) any {
	if v, ok := value.(fmt.Stringer); ok {
		return v.String()
	}
	return value
}

// duckInterval spells an interval as DuckDB does. It is no duration, since months and days vary in length.
func duckInterval(value any) any {
	months, hasMonths := field[int32](value, "Months")
	days, hasDays := field[int32](value, "Days")
	micros, hasMicros := field[int64](value, "Micros")
	if !hasMonths || !hasDays || !hasMicros {
		return foreign(value)
	}
	var parts []string
	for i, n := range [...]int32{months / 12, months % 12, days} {
		switch unit := [...]string{"year", "month", "day"}[i]; n {
		case 0:
		case 1, -1:
			parts = append(parts, fmt.Sprintf("%d %s", n, unit))
		default:
			parts = append(parts, fmt.Sprintf("%d %ss", n, unit))
		}
	}
	if micros != 0 || parts == nil {
		parts = append(parts, spellMicros(micros))
	}
	return strings.Join(parts, " ")
}
