//go:build integration && unix

package main

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// arrives checks an expression's value, and a null of the same type.
func arrives[T any](t *testing.T, client *transport.Client, expression string, typ datatable.Type, want T) {
	t.Helper()
	table, err := client.Query(t.Context(), &sched.Request{
		Query: "SELECT v FROM generate_series(1, 2) n LEFT JOIN (SELECT " + expression + " AS v) s ON n = 1 ORDER BY n",
	})
	require.NoError(t, err, expression)
	defer table.Release()
	assert.Equal(t, typ, table.Schema()[0].Type, expression)
	var got []*T
	for row, err := range datatable.Scan[struct{ V *T }](table) {
		require.NoError(t, err, expression)
		got = append(got, row.V)
		if row.V != nil {
			if at, ok := any(row.V).(*time.Time); ok {
				*at = at.UTC()
			}
		}
	}
	assert.Equal(t, []*T{&want, nil}, got, expression)
}

func TestTypes(t *testing.T) {
	c := newRig(t).client(t, "acme")
	const id = "123e4567-e89b-12d3-a456-426614174000"
	const digits = "-123456789012345678901234567890.0000000000000000000010"
	noon := time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC)

	arrives(t, c, "(-7)::smallint", datatable.TypeInt, -7)
	arrives(t, c, "9223372036854775807", datatable.TypeLong, int64(math.MaxInt64))
	arrives(t, c, "4294967295::oid", datatable.TypeLong, uint32(math.MaxUint32))
	arrives(t, c, "0.1::real", datatable.TypeFloat, float32(0.1))
	arrives(t, c, "'-Infinity'::float8", datatable.TypeDouble, math.Inf(-1))
	arrives(t, c, "true", datatable.TypeBoolean, true)
	arrives(t, c, digits, datatable.TypeBigDecimal, digits)
	arrives(t, c, "'"+id+"'::uuid", datatable.TypeUUID, id)
	arrives(t, c, `'{"b": 1,  "a": 1e400}'::json`, datatable.TypeJSON, `{"b": 1,  "a": 1e400}`)
	arrives(t, c, `'null'::jsonb`, datatable.TypeJSON, "null")
	arrives(t, c, `'\x00ff'::bytea`, datatable.TypeBytes, []byte{0, 0xff})
	arrives(t, c, `''::bytea`, datatable.TypeBytes, []byte{})
	arrives(t, c, "'größe'::text", datatable.TypeString, "größe")
	arrives(t, c, "'1 month 0.000001 seconds'::interval", datatable.TypeString, "1 mon 00:00:00.000001")

	arrives(t, c, "'2024-02-29 14:00:00.000001+02'::timestamptz", datatable.TypeLong, noon.Add(time.Microsecond))
	arrives(t, c, "'2024-02-29 12:00:00.000001'::timestamp", datatable.TypeLong, noon.Add(time.Microsecond))
	arrives(t, c, "'2024-02-29 14:00:00.001+02'::timestamptz(3)", datatable.TypeLong, noon.Add(time.Millisecond))
	arrives(t, c, "'2024-02-29'::date", datatable.TypeInt, noon.Add(-12*time.Hour))

	arrives(t, c, "ARRAY[1, -2]", datatable.TypeIntArray, []int32{1, -2})
	arrives(t, c, "'{}'::bigint[]", datatable.TypeLongArray, []int64{})
	arrives(t, c, "'{0.1,Infinity}'::real[]", datatable.TypeFloatArray, []float32{0.1, float32(math.Inf(1))})
	arrives(t, c, "'{0.30000000000000004,5e-324}'::float8[]", datatable.TypeDoubleArray, []float64{0.30000000000000004, 5e-324})
	arrives(t, c, "ARRAY[true, false]", datatable.TypeBooleanArray, []bool{true, false})
	arrives(t, c, `ARRAY['{', '', 'NULL', 'null', 'a,b', ' "\', E'é\n']`, datatable.TypeStringArray, []string{"{", "", "NULL", "null", "a,b", ` "\`, "é\n"})
	arrives(t, c, `ARRAY['\x00ff', '']::bytea[]`, datatable.TypeBytesArray, [][]byte{{0, 0xff}, {}})
	arrives(t, c, "ARRAY['"+id+"'::uuid]", datatable.TypeUUIDArray, []datatable.UUID{must(datatable.ParseUUID(id))})
	arrives(t, c, "ARRAY["+digits+"]", datatable.TypeBigDecimalArray, []datatable.Decimal{must(datatable.ParseDecimal(digits))})
	arrives(t, c, `ARRAY['{"a": 1}'::jsonb]`, datatable.TypeStringArray, []string{`{"a": 1}`})
	arrives(t, c, "ARRAY['2024-02-29 12:00:00.000001Z'::timestamptz]", datatable.TypeStringArray, []string{"2024-02-29 12:00:00.000001+00"})

	for _, misfit := range []struct{ text, typ, cause string }{
		{"NaN", "numeric", `the text "NaN"`},
		{"-Infinity", "numeric", `the text "-Infinity"`},
		{"{1,NaN}", "numeric[]", `an array with the text "NaN"`},
		{"infinity", "timestamptz(3)", `the text "infinity"`},
		{"-infinity", "date", `the text "-infinity"`},
		{"{a,NULL}", "text[]", "an array with a null element"},
		{"{{1,2},{3,4}}", "int[]", "an array of several dimensions"},
		{"[0:1]={1,2}", "int[]", "an array whose first index is not 1"},
	} {
		expression := "'" + misfit.text + "'::" + misfit.typ
		_, err := c.Query(t.Context(), &sched.Request{Query: "SELECT " + expression + " AS odd"})
		require.ErrorContains(t, err, `column 0 ("odd")`)
		require.ErrorContains(t, err, "cannot hold "+misfit.cause+"; select it as CAST(... AS TEXT)")
		arrives(t, c, "CAST("+expression+" AS TEXT)", datatable.TypeString, misfit.text)
	}
}
