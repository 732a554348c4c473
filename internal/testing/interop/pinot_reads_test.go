//go:build interop

package interop

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
)

func TestPinotReadsRandomTables(t *testing.T) {
	databuffertest.CheckLeaks(t)
	j := startJava(t)
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			rows, columns := []int{0, 1, 7, 300, 2000}[r.IntN(5)], make([]columnKind, 1+r.IntN(6))
			if seed%50 == 0 {
				rows = 70_000 // null bitmaps of two containers
			}
			for i := range columns {
				columns[i] = kinds[r.IntN(len(kinds))]
			}
			s := newSample(r, columns, rows)
			_, count := drawLong(r)
			_, message := drawString(r)
			code := datatable.Code(r.IntN(1001))
			metadata := map[string]string{"numDocsScanned": count, "numSegmentsQueried": strconv.Itoa(rows), "traceInfo": message}

			b := datatable.NewBuilder(t.Context(), s.schema, datatable.Options{Canonical: seed%3 == 0})
			defer b.Release()
			require.NoError(t, b.SetNotes(datatable.Notes{Metadata: metadata, Exceptions: []datatable.Exception{{Code: code, Message: message}}}))
			require.NoError(t, s.write(b))
			table, err := b.Finish()
			require.NoError(t, err)
			defer table.Release()

			got := j.do(t, order{Verb: "read", Table: table.Bytes()}).Tables[0]
			assert.Equal(t, s.heading(), got.Columns)
			assert.Equal(t, metadata, got.Metadata)
			assert.Equal(t, map[datatable.Code]string{code: message}, got.Exceptions)
			requireRows(t, s.want, got)
		})
	}
}
