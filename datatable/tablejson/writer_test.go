package tablejson_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/tablejson"
)

func decode(t *testing.T, wire []byte) *datatable.Table {
	buf := databuffer.Wrap(wire)
	defer buf.Release()
	table, err := datatable.Decode(buf)
	require.NoError(t, err)
	t.Cleanup(table.Release)
	return table
}

func TestWriterMakesOneDocumentOfAStream(t *testing.T) {
	databuffertest.CheckLeaks(t)
	const schema = `{"schema":[{"name":"n","type":"INT"}],`
	var tables []*databuffer.Buffer
	for _, document := range []string{
		`{"metadata":{"table":"t","requestId":"1"}}`,
		schema + `"rows":[]}`,
		schema + `"rows":[[1],[2]]}`,
		schema + `"rows":[[null]]}`,
		`{"metadata":{"requestId":"7"},"exceptions":{"250":"late"}}`,
	} {
		tables = append(tables, databuffer.Wrap(mustParse(t, document)))
	}
	require.Equal(t, schema+"\"rows\":[\n[1],\n[2],\n[null]\n"+
		`],"metadata":{"requestId":"7","table":"t"},"exceptions":{"250":"late"}}`+"\n", string(render(t, tables...)))
	require.JSONEq(t, `{"schema":null,"rows":[],"metadata":{},"exceptions":{}}`, string(render(t)))
}

func TestWriterRefusesAChangedSchema(t *testing.T) {
	for next, want := range map[string]string{
		oneCell("LONG", "1"): `in column 0, from "c" INT to "c" LONG`,
		`{"schema":[]}`:      "from 1 columns to 0",
	} {
		w := tablejson.NewWriter(io.Discard)
		require.NoError(t, w.Write(decode(t, mustParse(t, oneCell("INT", "1")))))
		require.ErrorContains(t, w.Write(decode(t, mustParse(t, next))), want)
		require.ErrorContains(t, w.Close(), want)
	}
}

func TestWriterEscapesWhatTerminalsObey(t *testing.T) {
	const raw, escaped = "\"\\u001b[2J\x7f\u009b\u202e\u2028\\n\\\"é\"", `"\u001b[2J\u007f\u009b\u202e\u2028\n\"é"`
	document := strings.ReplaceAll(`{"schema":[{"name":$,"type":"STRING"},{"name":"","type":"MAP"}],`+
		`"rows":[[$,{$:[$]}]],"metadata":{"table":$},"exceptions":{"200":$}}`, "$", raw)
	require.Equal(t, 6, strings.Count(string(render(t, databuffer.Wrap(mustParse(t, document)))), escaped))

	damaged := bytes.Replace(mustParse(t, oneCell("STRING", `"a?"`)), []byte("a?"), []byte("a\x9b"), 1)
	require.Contains(t, string(render(t, databuffer.Wrap(damaged))), "[\"a\uFFFD\"]")
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestWriterStreamsAndStopsAtAFailedWrite(t *testing.T) {
	table := decode(t, mustParse(t, oneCell("INT", strings.Repeat("123456],[", 50_000)+"1")))
	writes := 0
	w := tablejson.NewWriter(writerFunc(func(p []byte) (int, error) {
		require.Less(t, len(p), 33<<10)
		writes++
		if writes == 3 {
			return 0, io.ErrClosedPipe
		}
		return len(p), nil
	}))
	require.ErrorIs(t, w.Write(table), io.ErrClosedPipe)
	require.ErrorIs(t, w.Close(), io.ErrClosedPipe)
	require.Equal(t, 3, writes)

	w = tablejson.NewWriter(io.Discard)
	require.NoError(t, w.Close())
	require.ErrorContains(t, w.Write(table), "after Close")
}

func TestCells(t *testing.T) {
	for cell, columnType := range map[string]string{
		"-0.0": "DOUBLE", "0.1": "FLOAT", "1e+21": "DOUBLE", "-9223372036854775808": "TIMESTAMP", `["1.50"]`: "BIG_DECIMAL_ARRAY",
	} {
		table := decode(t, mustParse(t, oneCell(columnType, cell)))
		cells, err := tablejson.Cells(table, 0)
		require.NoError(t, err)
		require.Equal(t, "null"+cell, string(cells(cells(nil, 0), 1)))
		_, err = tablejson.Cells(table, 1)
		require.ErrorContains(t, err, "no column 1")
	}
}
