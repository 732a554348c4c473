package tablejson_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/tablejson"
)

// linesOf writes a row that has text in a column for each name, twice.
func linesOf(t *testing.T, text string, names ...string) string {
	var schema datatable.Schema
	var columns []datatable.Vector
	for _, name := range names {
		schema, columns = append(schema, datatable.Column{Name: name, Type: datatable.TypeString}), append(columns, datatable.Values([]string{text}))
	}
	b := datatable.NewBuilder(context.Background(), schema, datatable.Options{})
	require.NoError(t, b.AppendColumns(columns...))
	buf, err := b.Finish()
	require.NoError(t, err)
	defer buf.Release()
	table, err := datatable.Decode(buf)
	require.NoError(t, err)
	defer table.Release()

	var lines strings.Builder
	w := tablejson.NewLineWriter(&lines)
	require.NoError(t, w.Write(table))
	require.NoError(t, w.Write(table))
	require.NoError(t, w.Close())
	require.Error(t, w.Write(table))
	return lines.String()
}

func TestLinesLoseNoValueToARepeatedName(t *testing.T) {
	assert.Equal(t, strings.Repeat(`{"a":"","a_3":"","a_2":"","a_4":"","a_2_2":"","":"","_2":""}`+"\n", 2), linesOf(t, "", "a", "a", "a_2", "a", "a_2", "", ""))
}

func TestALongCellStaysOnItsLine(t *testing.T) {
	for shift := range 4 { // so that each byte of a character meets the end of a piece
		text := strings.Repeat("x", shift) + strings.Repeat("😀\n\u2028\"", 20_000)
		lines := strings.Split(linesOf(t, text, "a\n"), "\n")
		require.Len(t, lines, 3)
		var row map[string]string
		require.NoError(t, json.Unmarshal([]byte(lines[1]), &row))
		assert.True(t, row["a\n"] == text)
		assert.NotContains(t, lines[1], "\u2028")
	}
}
