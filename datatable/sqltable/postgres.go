package sqltable

import (
	"database/sql"

	"github.com/tablewire/tablewire/datatable"
)

// PostgreSQL is an [Options.Type] for pgx's database/sql driver. It names every
// column's type, so the schema never depends on the values.
//
//	smallint, integer               INT
//	bigint, oid                     LONG
//	real, double precision          FLOAT, DOUBLE
//	boolean, bytea, uuid            BOOLEAN, BYTES, UUID
//	numeric                         BIG_DECIMAL
//	json, jsonb                     JSON
//	date                            TIMESTAMP
//	timestamp[tz](0) to (3)         TIMESTAMP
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
