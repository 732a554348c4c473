package render_test

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/render"
	"github.com/tablewire/tablewire/datatable"
)

func TestProgressShowsOnlyWhileALongQueryRuns(t *testing.T) {
	b := datatable.NewBuilder(t.Context(), datatable.Schema{{Type: datatable.TypeLong}}, datatable.Options{})
	_ = b.AppendColumns(datatable.Values(make([]int64, 250_000)))
	buf, err := b.Finish()
	require.NoError(t, err)
	defer buf.Release()
	table, err := datatable.Decode(buf)
	require.NoError(t, err)
	defer table.Release()

	for lasts, want := range map[time.Duration]string{900 * time.Millisecond: "", 1100 * time.Millisecond: "\r\x1b[K250000 rows, 2.0 MB, 2.0 MB/s\r\x1b[K"} {
		synctest.Test(t, func(t *testing.T) {
			var terminal strings.Builder
			p := render.NewProgress(render.NewSummary(io.Discard), &terminal)
			require.NoError(t, p.Write(table))
			time.Sleep(lasts)
			require.NoError(t, p.Close())
			time.Sleep(time.Minute)
			assert.Equal(t, want, terminal.String())
		})
	}
}

func TestEscapeLinesKeepsOnlyTheEndsOfRecords(t *testing.T) {
	var terminal strings.Builder
	_, err := io.WriteString(render.EscapeLines(&terminal), "a\x1b[2J\r\n\"b\rc\"\r\n")
	require.NoError(t, err)
	assert.Equal(t, "a\\x1b[2J\n\"b\\rc\"\n", terminal.String())
}
