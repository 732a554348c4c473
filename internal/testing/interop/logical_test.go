//go:build interop

package interop

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/testing/tabletest"
	"github.com/tablewire/tablewire/sched"
)

// plainView returns the heading and the three rows that Java should find.
func plainView(t *testing.T) (heading []string, rows [][]*string) {
	rows = make([][]*string, 3)
	for _, c := range tabletest.LogicalColumns() {
		// Only milliseconds may be called a TIMESTAMP.
		require.Equal(t, strings.HasPrefix(c.Name, "timestamp(ms"), c.Type == datatable.TypeTimestamp, c.Name)
		heading = append(heading, c.Name+" "+c.Type.String())
		for row, text := range c.Plain {
			if c.Type == datatable.TypeBigDecimal {
				d, err := datatable.ParseDecimal(text)
				require.NoError(t, err)
				text = fmt.Sprintf("%v/%d", d.Unscaled, d.Scale)
			}
			rows[row] = append(rows[row], &text)
		}
		var last *string
		if c.NotNull {
			last = &c.Plain[1]
		}
		rows[2] = append(rows[2], last)
	}
	return heading, rows
}

func TestPinotReadsLogicalTypesAsPlainValues(t *testing.T) {
	j := startJava(t)
	heading, rows := plainView(t)

	t.Run("its reader", func(t *testing.T) {
		databuffertest.CheckLeaks(t)
		for _, notes := range []datatable.Notes{{}, {Metadata: map[string]string{"numDocsScanned": "3", "traceInfo": "é"}}} {
			for times := range 2 {
				b := datatable.NewBuilder(t.Context(), tabletest.LogicalSchema(), datatable.Options{})
				require.NoError(t, b.SetNotes(notes))
				require.NoError(t, tabletest.WriteLogical(b, times))
				table, err := b.Finish()
				require.NoError(t, err)
				got := j.do(t, order{Verb: "read", Table: table.Bytes()}).Tables[0]
				table.Release()
				assert.Equal(t, heading, got.Columns)
				assert.Equal(t, fmt.Sprint(notes.Metadata), fmt.Sprint(got.Metadata))
				requireRows(t, slices.Repeat(rows, times), got)
			}
		}
	})
	for name, base := range map[string]order{
		"tcp": {Verb: "route"}, "gnet": {Verb: "route"}, "grpc": {Verb: "submit"}, "grpc stream": {Verb: "submit", Stream: true},
	} {
		t.Run(name, func(t *testing.T) {
			databuffertest.CheckLeaks(t)
			const times = 300
			s, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
				return tabletest.WriteLogical(res.Rows(tabletest.LogicalSchema()), times)
			}), sched.Config{BlockBytes: 32 << 10, Logger: quiet})
			require.NoError(t, err)
			base.Port = listen(t, name, s)
			tables := peer{j, base}.ask(t, "SELECT * FROM t")
			assert.Equal(t, base.Stream, len(tables) > 2, "several blocks")
			assert.Equal(t, heading, tables[0].Columns)
			requireRows(t, slices.Repeat(rows, times), tables...)
		})
	}
}
