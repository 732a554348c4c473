package flightserver_test

import (
	"context"
	"database/sql"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	_ "github.com/apache/arrow-go/v18/arrow/flight/flightsql/driver"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/sched"
)

func TestAStatementRunsOnceAtDoGetOnAnyNode(t *testing.T) {
	var runs atomic.Int64
	counted := func(ctx context.Context, req *sched.Request, res *sched.Result) error {
		runs.Add(1)
		return echo(ctx, req, res)
	}
	first, _ := serve(t, new(flightserver.Service), counted)
	second, _ := serve(t, new(flightserver.Service), counted)
	info, err := first.Execute(t.Context(), "sélect")
	require.NoError(t, err)
	assert.Empty(t, info.GetSchema())
	assert.Zero(t, runs.Load())
	assert.Equal(t, []string{"sélect"}, follower(t, second)(info, nil))
	assert.EqualValues(t, 1, runs.Load())
}

func valuesOf(t *testing.T, rows string, fields ...arrow.Field) arrow.RecordBatch {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader(rows))
	require.NoError(t, err)
	return batch
}

func TestPreparedStatementsTakeTypedParameters(t *testing.T) {
	client, _ := serve(t, new(flightserver.Service), echo)
	statement, err := client.Prepare(t.Context(), "q")
	require.NoError(t, err)
	assert.Equal(t, 1, statement.DatasetSchema().NumFields(), "or JDBC takes it for a write")
	assert.Nil(t, statement.ParameterSchema())
	assert.Equal(t, []string{"q"}, follower(t, client)(statement.Execute(t.Context())))

	for _, tc := range []struct {
		name        string
		typ         arrow.DataType
		value, want string
	}{
		{"", arrow.PrimitiveTypes.Int8, `-7`, "=int -7"},
		{"0", arrow.PrimitiveTypes.Uint32, `7`, "=int 7"},
		{"$1", arrow.PrimitiveTypes.Uint64, `"18446744073709551615"`, "=decimal 18446744073709551615"},
		{":a", arrow.PrimitiveTypes.Float32, `1.5`, "a=float 1.5"},
		{"a", arrow.BinaryTypes.LargeString, `"é"`, "a=text é"},
		{"a", arrow.BinaryTypes.StringView, `"more than twelve bytes"`, "a=text more than twelve bytes"},
		{"a", &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, `"x"`, "a=text x"},
		{"a", arrow.BinaryTypes.Binary, `"AAE="`, "a=bytes 0001"},
		{"a", arrow.FixedWidthTypes.Boolean, `true`, "a=bool true"},
		{"a", arrow.FixedWidthTypes.Timestamp_us, `1500000`, "a=time 1970-01-01T00:00:01.5Z"},
		{"a", arrow.FixedWidthTypes.Date32, `1`, "a=text 1970-01-02"},
		{"a", &arrow.Decimal128Type{Precision: 5, Scale: 2}, `"1.50"`, "a=decimal 1.50"},
		{"a", arrow.PrimitiveTypes.Int64, `null`, "a=null null"},
		{"a", arrow.Null, `null`, "a=null null"},
	} {
		statement.SetParameters(valuesOf(t, `[{"`+tc.name+`": `+tc.value+`}]`, arrow.Field{Name: tc.name, Type: tc.typ, Nullable: true}))
		assert.Equal(t, []string{"q", tc.want}, follower(t, client)(statement.Execute(t.Context())), tc.typ)
	}
	assert.NoError(t, statement.Close(t.Context()))
}

func TestParametersThatAQueryCannotTakeAreRefused(t *testing.T) {
	client, _ := serve(t, new(flightserver.Service), echo)
	for message, values := range map[string]arrow.RecordBatch{
		"one row":                         valuesOf(t, `[{"a": 1}, {"a": 2}]`, arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int8}),
		"parameter 1 is of a nested type": valuesOf(t, `[{"a": [1]}]`, arrow.Field{Name: "a", Type: arrow.ListOf(arrow.PrimitiveTypes.Int32)}),
		"send it as text":                 valuesOf(t, `[{"a": 1}]`, arrow.Field{Name: "a", Type: arrow.FixedWidthTypes.Duration_s}),
	} {
		statement, err := client.Prepare(t.Context(), "q")
		require.NoError(t, err)
		statement.SetParameters(values)
		_, err = statement.Execute(t.Context())
		assertStatus(t, err, codes.InvalidArgument, message)
	}
}

func TestDescribeGivesTheSchemasOfAStatement(t *testing.T) {
	client, _ := serve(t, &flightserver.Service{Describe: func(_ context.Context, req *sched.Request) (flightserver.Description, error) {
		switch req.Query {
		case "wrong":
			return flightserver.Description{}, datatable.Exception{Code: datatable.CodeSQLParsing, Message: "no such word"}
		case "panic":
			panic("secret")
		case "unknown":
			return flightserver.Description{}, nil
		}
		return flightserver.Description{Columns: echoSchema, Params: datatable.Schema{{Name: "n", Type: datatable.TypeLong}}}, nil
	}}, echo)
	for range 5 { // more than may run at once
		_, err := client.Prepare(t.Context(), "panic")
		assertStatus(t, err, codes.Internal, "internal")
		assert.NotContains(t, err.Error(), "secret")
	}
	statement, err := client.Prepare(t.Context(), "q")
	require.NoError(t, err)
	assert.Equal(t, "said", statement.DatasetSchema().Field(0).Name)
	assert.Equal(t, arrow.INT64, statement.ParameterSchema().Field(0).Type.ID())
	_, err = client.Prepare(t.Context(), "wrong")
	assertStatus(t, err, codes.InvalidArgument, "no such word")
	_, err = client.GetExecuteSchema(t.Context(), "unknown")
	assertStatus(t, err, codes.Unimplemented, "not known until it runs")
}

func TestDatabaseSQLReadsResults(t *testing.T) {
	_, address := serve(t, new(flightserver.Service), echo)
	db, err := sql.Open("flightsql", "flightsql://"+address)
	require.NoError(t, err)
	defer db.Close()
	query := func(text string, args ...any) (said []string) {
		rows, err := db.QueryContext(t.Context(), text, args...)
		require.NoError(t, err)
		defer rows.Close()
		for rows.Next() {
			said = append(said, "")
			require.NoError(t, rows.Scan(&said[len(said)-1]))
		}
		require.NoError(t, rows.Err())
		return said
	}
	assert.Equal(t, []string{"q"}, query("q"))
	assert.Empty(t, query("nothing"))
	assert.Equal(t, []string{"q", "=int 7", "=text x", "=float 1.5"}, query("q", 7, "x", 1.5))
	_, err = db.ExecContext(t.Context(), "delete")
	assert.ErrorContains(t, err, "no writes")
}

func TestWritesAndTransactionsAreRefused(t *testing.T) {
	client, _ := serve(t, new(flightserver.Service), echo)
	_, err := client.ExecuteUpdate(t.Context(), "delete")
	assertStatus(t, err, codes.Unimplemented, "no writes and no transactions")
	_, err = client.BeginTransaction(t.Context())
	assertStatus(t, err, codes.Unimplemented, "no writes and no transactions")
	statement, err := client.Prepare(t.Context(), "delete")
	require.NoError(t, err)
	_, err = statement.ExecuteUpdate(t.Context())
	assertStatus(t, err, codes.Unimplemented, "no writes and no transactions")
	_, err = client.GetPrimaryKeys(t.Context(), flightsql.TableRef{Table: "t"})
	assertStatus(t, err, codes.Unimplemented, "CommandGetPrimaryKeys")
}
