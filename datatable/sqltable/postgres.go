package sqltable

import (
	"database/sql"
	"strconv"
	"time"

	"github.com/tablewire/tablewire/datatable"
)

// PostgreSQL is an [Options.Type] for pgx and lib/pq. It names every
// column's type, so the schema never depends on the values. [DialectPostgreSQL]
// does so too, and adds logical types.
//
//	smallint, integer               INT
//	bigint, oid                     LONG
//	real, double precision          FLOAT, DOUBLE
//	boolean, bytea, uuid            BOOLEAN, BYTES, UUID
//	numeric                         BIG_DECIMAL
//	json, jsonb                     JSON
//	date                            TIMESTAMP
//	timestamp[tz](0) to (3)         TIMESTAMP, with pgx: lib/pq does not give the precision
//	any finer timestamp[tz]         STRING, in RFC 3339, which keeps the microseconds
//	arrays of the first five rows   the matching array
//	arrays of text, JSON or times   STRING_ARRAY, as PostgreSQL prints each element
//	anything else                   STRING, as PostgreSQL prints it
//
// A table has no place for a numeric that is NaN or infinite, an infinite
// TIMESTAMP, or an array with a null element, several dimensions or a first
// index other than 1. Each is a [*ValueError], and arrives whole if cast to text.
func PostgreSQL(column *sql.ColumnType) datatable.Type {
	name := column.DatabaseTypeName()
	if name == "TIMESTAMP" || name == "TIMESTAMPTZ" {
		if _, digits, ok := column.DecimalSize(); ok && digits <= 3 {
			return datatable.TypeTimestamp
		}
	}
	if t, ok := postgresTypes[name]; ok {
		return t
	}
	return datatable.TypeString
}

// An array's name is its element's, behind an underscore.
var postgresTypes = map[string]datatable.Type{
	"INT2": datatable.TypeInt, "_INT2": datatable.TypeIntArray,
	"INT4": datatable.TypeInt, "_INT4": datatable.TypeIntArray,
	"INT8": datatable.TypeLong, "_INT8": datatable.TypeLongArray,
	"OID": datatable.TypeLong, "_OID": datatable.TypeLongArray,
	"FLOAT4": datatable.TypeFloat, "_FLOAT4": datatable.TypeFloatArray,
	"FLOAT8": datatable.TypeDouble, "_FLOAT8": datatable.TypeDoubleArray,
	"BOOL": datatable.TypeBoolean, "_BOOL": datatable.TypeBooleanArray,
	"BYTEA": datatable.TypeBytes, "_BYTEA": datatable.TypeBytesArray,
	"UUID": datatable.TypeUUID, "_UUID": datatable.TypeUUIDArray,
	"NUMERIC": datatable.TypeBigDecimal, "_NUMERIC": datatable.TypeBigDecimalArray,
	"JSON": datatable.TypeJSON, "_JSON": datatable.TypeStringArray,
	"JSONB": datatable.TypeJSON, "_JSONB": datatable.TypeStringArray,
	"DATE": datatable.TypeTimestamp, "_DATE": datatable.TypeStringArray,

	"_TEXT": datatable.TypeStringArray, "_VARCHAR": datatable.TypeStringArray,
	"_BPCHAR": datatable.TypeStringArray, "_NAME": datatable.TypeStringArray,
	"_TIMESTAMP": datatable.TypeStringArray, "_TIMESTAMPTZ": datatable.TypeStringArray,
}

// postgresRules holds the types for which the dialect says more than [PostgreSQL] does.
var postgresRules = map[string]rule{
	"INT2":        ofKind(datatable.KindInt16),
	"OID":         ofKind(datatable.KindUint32).converting(spelledInteger),
	"XID":         ofKind(datatable.KindUint32).converting(spelledInteger),
	"CID":         ofKind(datatable.KindUint32).converting(spelledInteger),
	"FLOAT4":      plain(datatable.TypeFloat).converting(spelledFloat),
	"DATE":        ofKind(datatable.KindDate),
	"TIME":        counting(datatable.KindTime, time.Microsecond).converting(timeOfDay),
	"TIMETZ":      plain(datatable.TypeString).converting(zonedTimeOfDay),
	"TIMESTAMP":   counting(datatable.KindTimestamp, time.Microsecond),
	"TIMESTAMPTZ": instants(time.Microsecond),
}

func declarePostgres(column *sql.ColumnType) rule {
	name := column.DatabaseTypeName()
	r, known := postgresRules[name]
	switch {
	case known:
	case name == "NUMERIC":
		precision, scale, _ := column.DecimalSize()
		r = decimal(precision, (scale&0x7ff^0x400)-0x400) // the drivers leave its sign in the 11th bit
	default:
		r = plain(PostgreSQL(column))
	}
	r.textual = name != "BYTEA"
	return r
}

func mendPostgres(column *sql.ColumnType, named datatable.Type) rule {
	name := column.DatabaseTypeName()
	r := rule{textual: name != "BYTEA"}
	switch {
	case name == "FLOAT4" && named == datatable.TypeFloat:
		r.convert = spelledFloat
	case name == "OID" && named == datatable.TypeLong:
		r.convert = spelledInteger
	case name == "TIMETZ" && named == 0: // as a TIMESTAMP it would lose its offset
		r.convert = zonedTimeOfDay
	}
	return r
}

// spelledInteger reads an integer that lib/pq left as text.
func spelledInteger(value any) any {
	if text, ok := asText(value); ok {
		if v, err := parseLong(text); err == nil {
			return v
		}
	}
	return value
}

// spelledFloat returns the real whose digits lib/pq read as a float64. It goes
// back through the digits, because rounding twice can give the neighbouring real.
func spelledFloat(value any) any {
	if v, ok := value.(float64); ok && v != float64(float32(v)) {
		if single, err := strconv.ParseFloat(strconv.FormatFloat(v, 'g', -1, 64), 32); err == nil {
			return single
		}
	}
	return value
}
