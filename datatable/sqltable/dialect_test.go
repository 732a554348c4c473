package sqltable_test

import (
	"database/sql"
	"errors"
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/sqltable"
)

// cellOf returns the column and the cell that one value becomes.
func cellOf(t *testing.T, declared string, value any, options sqltable.Options) (datatable.Column, any, error) {
	var b *datatable.Builder
	db := sql.OpenDB(&result{declared: declared, values: []any{value}})
	defer db.Close()
	if err := sqltable.Query(t.Context(), db, func(schema datatable.Schema) *datatable.Builder {
		b = datatable.NewBuilder(t.Context(), schema, datatable.Options{})
		t.Cleanup(b.Release)
		return b
	}, options, ""); err != nil {
		return datatable.Column{}, nil, err
	}
	buf, err := b.Finish()
	require.NoError(t, err)
	defer buf.Release()
	table, err := datatable.Decode(buf)
	require.NoError(t, err)
	defer table.Release()
	rows, err := datatable.ReadRows(table)
	require.NoError(t, err)
	return table.Schema()[0], rows.At(0)[0], nil
}

func converting(c sqltable.Conversion) sqltable.Options {
	return sqltable.Options{Convert: func(*sql.ColumnType) sqltable.Conversion { return c }}
}

func TestDialects(t *testing.T) {
	const postgres, mysql, duck = sqltable.DialectPostgreSQL, sqltable.DialectMySQL, sqltable.DialectDuckDB
	for _, c := range []struct {
		dialect     sqltable.Dialect
		declared    string
		value, want any
	}{
		{postgres, "FLOAT4", 7.038531e-26, float32(7.038531e-26)},
		{postgres, "OID", []byte("4294967295"), uint32(math.MaxUint32)},
		{postgres, "TIME", time.Date(0, 1, 2, 0, 0, 0, 0, time.UTC), 24 * time.Hour},
		{postgres, "TIMETZ", time.Date(0, 1, 1, 10, 0, 0, 0, time.FixedZone("", -5400)), "10:00:00-01:30"},
		{mysql, "UNSIGNED BIGINT", []byte("18446744073709551615"), uint64(math.MaxUint64)},
		{mysql, "TIME", []byte("-838:59:59"), time.Second - 839*time.Hour},
		{mysql, "VARCHAR", []byte("é"), "é"},
		{duck, "SMALLINT[2]", []any{int16(1), int16(-1)}, []int32{1, -1}},
		{duck, `STRUCT("z,)" HUGEINT, "a""" DOUBLE[])`, map[string]any{"z,)": big.NewInt(7), `a"`: []any{math.NaN(), nil}}, `{"z,)":7,"a\"":["NaN",null]}`},
	} {
		_, got, err := cellOf(t, c.declared, c.value, sqltable.Options{Dialect: c.dialect})
		require.NoError(t, err, c.declared)
		assert.Equal(t, c.want, got, c.declared)
	}
	_, _, err := cellOf(t, "", nil, sqltable.Options{Dialect: 9})
	require.ErrorContains(t, err, "no dialect")
	_, _, err = cellOf(t, "DECIMAL(4,1)", 1.5, sqltable.Options{Dialect: duck})
	require.ErrorContains(t, err, "a decimal(4,1) column cannot hold the driver's float64; select it as CAST(... AS VARCHAR)")
}

func TestAnUnknownDriversDeclarationsDecideNothing(t *testing.T) {
	for _, declared := range []string{"VARCHAR", "DECIMAL", "NUMERIC", "JSON", "UUID", "UNSIGNED BIGINT", "INTEGER[]"} {
		column, _, err := cellOf(t, declared, []byte("1"), sqltable.Options{})
		require.NoError(t, err)
		assert.Equal(t, datatable.Column{Name: "c", Type: datatable.TypeBytes}, column, declared)
	}
}

func TestLogicalTypesRoundNothing(t *testing.T) {
	midnight := time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
	far := midnight.AddDate(300, 0, 0)
	for _, c := range []struct {
		logical            string
		fits, want, misfit any
	}{
		{"date", time.Date(2024, 2, 29, 0, 0, 0, 0, time.FixedZone("", 3600)), midnight, midnight.Add(time.Second)},
		{"date", "2024-02-29", midnight, "2024-02-30"},
		{"timestamp(s)", midnight, midnight, midnight.Add(time.Millisecond)},
		{"timestamp(ms,UTC)", "2024-02-29 01:00:00+01:00", midnight, midnight.Add(time.Microsecond)},
		{"timestamp(us)", far, far, midnight.Add(time.Nanosecond)},
		{"timestamp(ns)", midnight.Add(1), midnight.Add(1), far},
		{"time(ms)", "24:00:00", 24 * time.Hour, -time.Second},
		{"duration(ms)", -time.Second, -time.Second, time.Microsecond},
		{"int8", int64(-128), int8(-128), int64(128)},
		{"uint64", uint64(math.MaxUint64), uint64(math.MaxUint64), int64(-1)},
		{"decimal(3,1)", "1.50", datatable.NewDecimal128(15, 1).Decimal(), "1.55"},
	} {
		logical, err := datatable.ParseLogical(c.logical)
		require.NoError(t, err)
		options := converting(sqltable.Conversion{Logical: logical})
		column, got, err := cellOf(t, "", c.fits, options)
		require.NoError(t, err, c.logical)
		assert.Equal(t, logical.Column("c"), column)
		assert.Equal(t, c.want, got, c.logical)
		_, _, err = cellOf(t, "", c.misfit, options)
		assert.ErrorContains(t, err, `column 0 ("c")`, c.logical)
	}
}

func TestConversions(t *testing.T) {
	giving := func(value any, err error) func(any) (any, error) {
		return func(any) (any, error) { return value, err }
	}
	price := datatable.NewDecimal128(150, 2)
	for _, c := range []struct {
		columnType  datatable.Type
		value, want any
	}{
		{0, price, price.Decimal()},
		{0, uint8(7), int64(7)},
		{0, nil, nil},
		{datatable.TypeString, price, "1.50"},
		{datatable.TypeUUID, datatable.UUID{1}, datatable.UUID{1}},
		{datatable.TypeLongArray, []int{1, 2}, []int64{1, 2}},
		{datatable.TypeLongArray, []byte("{1,2}"), []int64{1, 2}},
	} {
		_, got, err := cellOf(t, "", struct{}{}, converting(sqltable.Conversion{Type: c.columnType, Value: giving(c.value, nil)}))
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}

	broken := errors.New("no such colour")
	options := converting(sqltable.Conversion{Value: giving(nil, broken)})
	_, _, err := cellOf(t, "", "mauve", options)
	require.ErrorIs(t, err, broken)
	require.ErrorContains(t, err, `row 0, column 0 ("c")`)
	_, _, err = cellOf(t, "", nil, options)
	require.NoError(t, err, "a null is not converted")

	for message, c := range map[string]sqltable.Conversion{
		"its unit must be":             {Logical: datatable.Logical{Kind: datatable.KindTime}},
		"date is stored as INT, not":   {Type: datatable.TypeLong, Logical: datatable.Logical{Kind: datatable.KindDate}},
		"an array with the value 1.5;": {Type: datatable.TypeIntArray, Value: giving([]float64{1.5}, nil)},
	} {
		_, _, err := cellOf(t, "", int64(1), converting(c))
		assert.ErrorContains(t, err, message)
	}
}

func TestOptionsTakeTurns(t *testing.T) {
	options := sqltable.Options{Dialect: sqltable.DialectMySQL}
	typeOf := func() datatable.Column {
		column, _, err := cellOf(t, "TINYINT", int64(1), options)
		require.NoError(t, err)
		return column
	}
	assert.Equal(t, datatable.Logical{Kind: datatable.KindInt8}.Column("c"), typeOf())
	options.Type = fixed(datatable.TypeLong).Type
	assert.Equal(t, datatable.Column{Name: "c", Type: datatable.TypeLong}, typeOf())
	options.Convert = converting(sqltable.Conversion{Type: datatable.TypeBoolean}).Convert
	assert.Equal(t, datatable.Column{Name: "c", Type: datatable.TypeBoolean}, typeOf())
}
