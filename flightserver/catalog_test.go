package flightserver_test

import (
	"context"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/sched"
)

type catalog []flightserver.Table

func (c catalog) Tables(context.Context, *sched.Request) ([]flightserver.Table, error) { return c, nil }

func (catalog) Columns(_ context.Context, _ *sched.Request, table flightserver.Table) (datatable.Schema, error) {
	return datatable.Schema{{Name: "of " + table.Name, Type: datatable.TypeInt}}, nil
}

var tables = catalog{
	{Catalog: "main", Schema: "s", Name: "axb", Type: "VIEW"},
	{Catalog: "main", Schema: "s", Name: "a_b", Type: "TABLE"},
	{Catalog: "main", Schema: "t", Name: `a.b\`, Type: "TABLE"},
	{Name: "z", Type: "TABLE"},
}

func TestCatalogCallsAgreeAndFilter(t *testing.T) {
	client, _ := serve(t, &flightserver.Service{Catalog: tables}, echo)
	ctx, rows := t.Context(), follower(t, client)
	assert.Equal(t, []string{"", "main"}, rows(client.GetCatalogs(ctx)))
	assert.Equal(t, []string{"TABLE", "VIEW"}, rows(client.GetTableTypes(ctx)))
	assert.Equal(t, []string{"|", "main|s", "main|t"}, rows(client.GetDBSchemas(ctx, &flightsql.GetDBSchemasOpts{})))
	assert.Equal(t, []string{"main|t"}, rows(client.GetDBSchemas(ctx, &flightsql.GetDBSchemasOpts{DbSchemaFilterPattern: new("t%")})))

	names := func(options *flightsql.GetTablesOpts) (names []string) {
		for _, row := range rows(client.GetTables(ctx, options)) {
			names = append(names, strings.Split(row, "|")[2])
		}
		return names
	}
	assert.Equal(t, []string{"z", "a_b", "axb", `a.b\`}, names(&flightsql.GetTablesOpts{}))
	assert.Equal(t, []string{"z"}, names(&flightsql.GetTablesOpts{Catalog: new("")}))
	assert.Equal(t, []string{"axb"}, names(&flightsql.GetTablesOpts{TableTypes: []string{"view"}}))
	for pattern, want := range map[string][]string{"a_b": {"a_b", "axb"}, `a\_b`: {"a_b"}, "a.%": {`a.b\`}, `%\`: {`a.b\`}, "(": nil, "": nil} {
		assert.Equal(t, want, names(&flightsql.GetTablesOpts{TableNameFilterPattern: &pattern}), pattern)
	}

	described := rows(client.GetTables(ctx, &flightsql.GetTablesOpts{IncludeSchema: true}))
	serialized, err := base64.StdEncoding.DecodeString(strings.Split(described[0], "|")[4])
	require.NoError(t, err)
	schema, err := flight.DeserializeSchema(serialized, memory.DefaultAllocator)
	require.NoError(t, err)
	assert.Equal(t, "of z", schema.Field(0).Name)

	info, err := client.GetTables(ctx, &flightsql.GetTablesOpts{TableNameFilterPattern: new(strings.Repeat("%", 5000))})
	require.NoError(t, err)
	_, err = fetch(ctx, client, info.GetEndpoint()[0].GetTicket().GetTicket())
	assertStatus(t, err, codes.InvalidArgument, "a pattern has more than")
}

func TestWithoutACatalogThereAreNoTablesAndNoTransactions(t *testing.T) {
	client, _ := serve(t, new(flightserver.Service), echo)
	rows := follower(t, client)
	assert.Empty(t, rows(client.GetTables(t.Context(), &flightsql.GetTablesOpts{IncludeSchema: true})))
	assert.Equal(t, []string{"8|[3,0]"}, rows(client.GetSqlInfo(t.Context(), []flightsql.SqlInfo{flightsql.SqlInfoFlightSqlServerTransaction, 99999})))
	assert.Contains(t, rows(client.GetSqlInfo(t.Context(), nil)), `0|[0,"tablewire"]`)
}
