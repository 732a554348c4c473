package datatable_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/tablejson"
)

// appended joins tables in a builder that has the first one's schema.
func appended(t *testing.T, tables ...*datatable.Table) (*datatable.Table, error) {
	b := datatable.NewBuilder(t.Context(), tables[0].Schema(), datatable.Options{})
	for _, table := range tables {
		_ = b.AppendRange(table, 0, table.Rows())
	}
	buf, err := b.Finish()
	if err != nil {
		return nil, err
	}
	defer buf.Release()
	return mustDecode(t, buf.Bytes()), nil
}

func TestPlainRowsMustFitALogicalTypeThatComesLater(t *testing.T) {
	databuffertest.CheckLeaks(t)
	plain := func(typ datatable.Type) datatable.Column { return datatable.Column{Name: "cell", Type: typ} }
	many := make([]int32, 10_000)
	many[5] = 300
	_, err := appended(t, mustDecode(t, mustColumn(t, plain(datatable.TypeInt), many...)), mustDecode(t, mustColumn(t, logical(t, "int8"), int8(1))))
	require.ErrorContains(t, err, `row 5, column 0 ("cell"): 300 is out of range for int8`)

	prices := mustDecode(t, mustColumn(t, logical(t, "decimal(5,2)"), datatable.NewDecimal128(199, 2)))
	_, err = appended(t, mustDecode(t, mustColumn(t, plain(datatable.TypeBigDecimal), datatable.NewDecimal128(1, 3))), prices)
	require.ErrorContains(t, err, "0.001 does not fit decimal(5,2)")

	joined, err := appended(t, mustDecode(t, mustColumn(t, plain(datatable.TypeBigDecimal), datatable.NewDecimal128(15, 1))), prices)
	require.NoError(t, err)
	assert.Equal(t, prices.Schema(), joined.Schema())
	assert.Equal(t, []datatable.Decimal128{datatable.NewDecimal128(150, 2), datatable.NewDecimal128(199, 2)}, readAll[datatable.Decimal128](t, joined, 0))
}

func TestTheJSONOfBlocksThatDifferInNotNullCanBeRead(t *testing.T) {
	databuffertest.CheckLeaks(t)
	column := datatable.Column{Name: "cell", Type: datatable.TypeInt}
	b := datatable.NewBuilder(t.Context(), datatable.Schema{column}, datatable.Options{})
	require.NoError(t, b.AppendColumns(datatable.Nulls(1)))
	column.NotNull = true

	var document strings.Builder
	w := tablejson.NewWriter(&document)
	require.NoError(t, w.Write(mustDecode(t, mustColumn(t, column, int32(1)))))
	require.NoError(t, w.Write(mustDecode(t, finish(t, b))))
	require.NoError(t, w.Close())
	parsed, err := tablejson.Parse(strings.NewReader(document.String()))
	require.NoError(t, err)
	defer parsed.Release()
	table := mustDecode(t, parsed.Bytes())
	assert.False(t, table.Schema()[0].NotNull)
	assert.True(t, table.IsNull(1, 0))

	for _, nullable := range []string{"[1]", "[-1]", `["cell"]`, "0"} {
		_, err = tablejson.Parse(strings.NewReader(`{"schema": [{"name": "cell", "type": "INT"}], "nullable": ` + nullable + `}`))
		assert.ErrorContains(t, err, "nullable: ", nullable)
	}
}
