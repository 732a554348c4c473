package sqltable

import (
	"database/sql"
	"strings"
	"time"

	"github.com/tablewire/tablewire/datatable"
)

// mysqlMostDigits is the most that a DECIMAL is declared with, even if it is computed with more.
const mysqlMostDigits = 65

var mysqlRules = map[string]rule{
	"BOOLEAN": plain(datatable.TypeBoolean),
	"TINYINT": ofKind(datatable.KindInt8), "UNSIGNED TINYINT": ofKind(datatable.KindUint8),
	"SMALLINT": ofKind(datatable.KindInt16), "UNSIGNED SMALLINT": ofKind(datatable.KindUint16),
	"MEDIUMINT": plain(datatable.TypeInt), "UNSIGNED MEDIUMINT": ofKind(datatable.KindUint32),
	"INT": plain(datatable.TypeInt), "UNSIGNED INT": ofKind(datatable.KindUint32),
	"BIGINT": plain(datatable.TypeLong), "UNSIGNED BIGINT": ofKind(datatable.KindUint64),
	"FLOAT": plain(datatable.TypeFloat), "DOUBLE": plain(datatable.TypeDouble),
	"JSON": plain(datatable.TypeJSON),
	"YEAR": ofKind(datatable.KindInt16),
	"TIME": counting(datatable.KindDuration, time.Microsecond), // it runs from -838 to 838 hours
	"DATE": ofKind(datatable.KindDate).converting(refuseZeroDate),

	"DATETIME": counting(datatable.KindTimestamp, time.Microsecond).converting(refuseZeroDate),
	// The server sends it on the session's clock, and does not say which that is.
	"TIMESTAMP": counting(datatable.KindTimestamp, time.Microsecond).converting(refuseZeroDate),
}

// declareMySQL never promises not-null: MariaDB says it of columns that a ROLLUP or an outer join fills with nulls.
func declareMySQL(column *sql.ColumnType) rule {
	name := column.DatabaseTypeName()
	r, known := mysqlRules[name]
	switch {
	case known:
	case name == "DECIMAL":
		precision, scale, _ := column.DecimalSize()
		r = decimal(precision, scale)
		if precision >= mysqlMostDigits {
			r = plain(datatable.TypeBigDecimal)
		}
	case mysqlSendsText(name):
		r = plain(datatable.TypeString)
	default:
		r = plain(datatable.TypeBytes)
	}
	r.textual = mysqlSendsText(name)
	return r
}

func mendMySQL(column *sql.ColumnType, named datatable.Type) rule {
	name := column.DatabaseTypeName()
	r := rule{textual: mysqlSendsText(name)}
	switch {
	case named != 0:
	case name == "DECIMAL":
		r.fixed = datatable.TypeBigDecimal
	case name == "UNSIGNED BIGINT":
		r.convert = largeUnsigned
	}
	return r
}

// mysqlSendsText tells text from binary data, since the driver gives both as []byte.
func mysqlSendsText(name string) bool {
	switch name {
	case "CHAR", "VARCHAR", "ENUM", "SET", "JSON", "NULL", "DECIMAL", "UNSIGNED BIGINT", "DATE", "TIME", "DATETIME", "TIMESTAMP":
		return true
	}
	return strings.HasSuffix(name, "TEXT")
}

// largeUnsigned parses an unsigned integer that the driver gave as text because it does
// not fit in an int64.
func largeUnsigned(value any) any {
	if _, small := value.(int64); small {
		return value
	}
	v, ok := asDecimal(value)
	if !ok || v.Unscaled.IsInt64() {
		return value
	}
	return v
}

// refuseZeroDate keeps 0000-00-00 from arriving as the year 1, which parseTime makes of it.
func refuseZeroDate(value any) any {
	if v, ok := value.(time.Time); ok && v.IsZero() {
		return refusal("0000-00-00, which parseTime does not tell from 0001-01-01")
	}
	return value
}
