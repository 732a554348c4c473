package tablecsv_test

import (
	"context"
	"encoding/csv"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/tablecsv"
	"github.com/tablewire/tablewire/internal/testing/tabletest"
)

// tableOf returns a table on the heap, which needs no Release.
func tableOf(t require.TestingT, schema datatable.Schema, fill func(*datatable.Builder) error) *datatable.Table {
	b := datatable.NewBuilder(context.Background(), schema, datatable.Options{})
	require.NoError(t, fill(b))
	buf, err := b.Finish()
	require.NoError(t, err)
	defer buf.Release()
	table, err := datatable.Decode(databuffer.Wrap(buf.Bytes()))
	require.NoError(t, err)
	return table
}

func columnOf(t require.TestingT, name string, typ datatable.Type, cells datatable.Vector) *datatable.Table {
	return tableOf(t, datatable.Schema{{Name: name, Type: typ}}, func(b *datatable.Builder) error { return b.AppendColumns(cells) })
}

func spell(t require.TestingT, exact bool, tables ...*datatable.Table) string {
	var file strings.Builder
	w := tablecsv.NewWriter(&file)
	w.Exact = exact
	for _, table := range tables {
		require.NoError(t, w.Write(table))
	}
	require.NoError(t, w.Close())
	return file.String()
}

func TestTextIsQuotedAndDisarmed(t *testing.T) {
	for text, want := range map[string][2]string{
		"plain é": {"plain é", "plain é"}, "": {`""`, `""`}, `a"b`: {`"a""b"`, `"a""b"`}, "a\nb": {"\"a\nb\"", "\"a\nb\""},
		"a;=1": {`"a;=1"`, `"a;=1"`}, "a=1": {"a=1", "a=1"}, "=1,2": {`"'=1,2"`, `"=1,2"`},
		"+1": {"'+1", "+1"}, "-1": {"'-1", "-1"}, "@a": {"'@a", "@a"}, "\ta": {"\"'\ta\"", "\"\ta\""}, "\ra": {"\"'\ra\"", "\"\ra\""},
	} {
		table := columnOf(t, text, datatable.TypeString, datatable.Values([]string{text}))
		assert.Equal(t, strings.Repeat(want[0]+"\r\n", 2), spell(t, false, table))
		assert.Equal(t, strings.Repeat(want[1]+"\r\n", 2), spell(t, true, table))
	}
}

// Short cells take a fast path, and names never do.
func TestACellIsSpelledAsANameIs(t *testing.T) {
	for length := range 64 {
		var schema datatable.Schema
		for at := range length + 1 {
			for _, c := range "\x00\t\n\r \"'+,-;=@\\~\x7fé" {
				text := strings.Repeat("a", at) + string(c) + strings.Repeat("z", length-at)
				schema = append(schema, datatable.Column{Name: text, Type: datatable.TypeString})
			}
		}
		table := tableOf(t, schema, func(b *datatable.Builder) error {
			for _, c := range schema {
				b.String(c.Name)
			}
			return b.EndRow()
		})
		for _, exact := range []bool{false, true} {
			file := spell(t, exact, table)
			require.Equal(t, file[:len(file)/2], file[len(file)/2:])
		}
	}
}

func TestEachTypeAndItsNull(t *testing.T) {
	for _, tc := range []struct {
		typ  datatable.Type
		set  func(*datatable.Builder)
		want string
	}{
		{datatable.TypeLong, func(b *datatable.Builder) { b.Long(-1) }, "-1"},
		{datatable.TypeDouble, func(b *datatable.Builder) { b.Double(-1.5) }, "-1.5"},
		{datatable.TypeDouble, func(b *datatable.Builder) { b.Double(math.Inf(-1)) }, "-Infinity"},
		{datatable.TypeBigDecimal, func(b *datatable.Builder) { b.Decimal128(datatable.NewDecimal128(-15, 9)) }, "-0.000000015"},
		{datatable.TypeBoolean, func(b *datatable.Builder) { b.Bool(true) }, "true"},
		{datatable.TypeTimestamp, func(b *datatable.Builder) { b.Timestamp(time.UnixMilli(1)) }, "1970-01-01T00:00:00.001Z"},
		{datatable.TypeString, func(b *datatable.Builder) { b.String("") }, `""`},
		{datatable.TypeJSON, func(b *datatable.Builder) { b.String("=1") }, "'=1"},
		{datatable.TypeBytes, func(b *datatable.Builder) { b.Bytes([]byte{0, 255}) }, "00ff"},
		{datatable.TypeBytes, func(b *datatable.Builder) { b.Bytes([]byte{}) }, `""`},
		{datatable.TypeStringArray, func(b *datatable.Builder) { b.StringArray([]string{"a", "b"}) }, `"[""a"",""b""]"`},
	} {
		table := tableOf(t, datatable.Schema{{Name: "a", Type: tc.typ}, {Name: "a", Type: tc.typ}}, func(b *datatable.Builder) error {
			tc.set(b)
			b.Null()
			return b.EndRow()
		})
		assert.Equal(t, "a,a\r\n"+strings.Repeat(tc.want+",\r\n", 2), spell(t, false, table, table))
	}
}

func TestAnyTableIsReadByEncodingCSV(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sample := tabletest.Draw(t)
		if len(sample.Schema) == 1 || sample.Rows > 100 {
			t.Skip("encoding/csv drops the empty line of a lone null, and long tables add only time")
		}
		table := tableOf(t, sample.Schema, func(b *datatable.Builder) error { return sample.Write(b, sample.ByRows()) })
		records, err := csv.NewReader(strings.NewReader(spell(t, true, table))).ReadAll()
		require.NoError(t, err)
		require.Len(t, records, 1+sample.Rows)
		for i, column := range sample.Schema {
			if column.Type != datatable.TypeString {
				continue
			}
			texts, err := datatable.Read[string](table, i)
			require.NoError(t, err)
			for row, text := range texts.All() {
				require.Equal(t, strings.ReplaceAll(text, "\r\n", "\n"), records[1+row][i])
			}
		}
	})
}

// A meter notes the largest write, and fails once it has taken its limit.
type meter struct{ largest, left int }

func (m *meter) Write(p []byte) (int, error) {
	m.largest, m.left = max(m.largest, len(p)), m.left-len(p)
	if m.left < 0 {
		return 0, io.ErrClosedPipe
	}
	return len(p), nil
}

func TestALongCellIsWrittenInPieces(t *testing.T) {
	table := columnOf(t, "a", datatable.TypeString, datatable.Values([]string{strings.Repeat(`€"x`, 200_000)}))
	assert.True(t, "a\r\n\""+strings.Repeat(`€""x`, 200_000)+"\"\r\n" == spell(t, false, table))

	out := &meter{left: 500_000}
	w := tablecsv.NewWriter(out)
	require.ErrorIs(t, w.Write(table), io.ErrClosedPipe)
	require.ErrorIs(t, w.Close(), io.ErrClosedPipe)
	assert.Less(t, out.largest, 64<<10)
}

func TestAnotherSchemaIsRefused(t *testing.T) {
	w := tablecsv.NewWriter(io.Discard)
	require.NoError(t, w.Write(columnOf(t, "a", datatable.TypeInt, datatable.Nulls(1))))
	assert.Error(t, w.Write(columnOf(t, "a", datatable.TypeString, datatable.Nulls(1))))
}
