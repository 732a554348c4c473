package render_test

import (
	"io"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/render"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/tablejson"
)

func parse(t *testing.T, document string) *datatable.Table {
	buf, err := tablejson.Parse(strings.NewReader(document))
	require.NoError(t, err)
	defer buf.Release()
	table, err := datatable.Decode(buf)
	require.NoError(t, err)
	t.Cleanup(table.Release)
	return table
}

func TestEscape(t *testing.T) {
	assert.Equal(t, `é\x1b[2J\r\n\u009b\x9b\u202e\u2028 C:\dir "日本"`, render.Escape("é\x1b[2J\r\n\u009b\x9b\u202e\u2028 C:\\dir \"日本\""))
	rapid.Check(t, func(t *rapid.T) {
		safe := render.Escape(string(rapid.SliceOf(rapid.Byte()).Draw(t, "text")))
		require.True(t, utf8.ValidString(safe))
		require.False(t, strings.ContainsFunc(safe, unicode.IsControl))
	})
}

func TestGrid(t *testing.T) {
	databuffertest.CheckLeaks(t)
	const schema = `"schema":[{"name":"name\u001b","type":"STRING"},{"name":"b","type":"BYTES"},{"name":"a","type":"INT_ARRAY"}]`
	var out strings.Builder
	grid := render.NewGrid(&out)
	grid.Notes = true
	require.NoError(t, grid.Write(parse(t, `{`+schema+`,"rows":[["日本語","00ff",[1,2]],["a\nb",null,[]]]}`)))
	assert.Contains(t, out.String(), "日本語", "rows are shown before the result ends")
	require.NoError(t, grid.Write(parse(t, `{`+schema+`,"rows":[["longer than before","",null]]}`)))
	require.NoError(t, grid.Write(parse(t, `{"metadata":{"requestId":"7"},"exceptions":{"200":"\u0007"}}`)))
	require.NoError(t, grid.Close())
	assert.Equal(t, `name\x1b  b      a
STRING    BYTES  INT_ARRAY
--------  -----  ---------
日本語    00ff   [1,2]
a\nb      NULL   []
longer than before         NULL
(3 rows)
requestId: 7
exception 200: \a
`, out.String())
}

func TestGridErrors(t *testing.T) {
	databuffertest.CheckLeaks(t)
	first, second := parse(t, `{"schema":[{"name":"a","type":"INT"}]}`), parse(t, `{"schema":[]}`)
	grid := render.NewGrid(io.Discard)
	require.NoError(t, grid.Write(first))
	require.ErrorContains(t, grid.Write(second), "columns changed")

	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	require.ErrorIs(t, render.NewGrid(writer).Write(first), io.ErrClosedPipe)
}
