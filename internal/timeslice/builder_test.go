package timeslice_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/timeslice"
)

type alone struct{}

func (alone) GiveWay(context.Context) (bool, error) { return false, nil }

func TestABuildersWaitForItsReaderDoesNotCountAsRunning(t *testing.T) {
	for _, flushes := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			const rows, rowTime = 20_000, 10 * time.Microsecond
			ctx := context.WithValue(t.Context(), timeslice.Key{}, &timeslice.Slicer{Holder: alone{}})
			blocks, before := 0, timeslice.Ran()
			b := datatable.NewBuilder(ctx, datatable.Schema{{Type: datatable.TypeLong}}, datatable.Options{
				BlockBytes: 32 << 10,
				Emit: func(block *databuffer.Buffer) error {
					block.Release()
					blocks++
					time.Sleep(time.Minute)
					return nil
				},
			})
			defer b.Release()
			for row := range rows {
				time.Sleep(rowTime)
				b.Long(0)
				require.NoError(t, b.EndRow())
				if flushes && row%2000 == 0 {
					require.NoError(t, b.Flush())
				}
			}
			require.Positive(t, blocks)
			assert.InEpsilon(t, rows*rowTime, timeslice.Ran()-before, 0.2, "flushes: %v", flushes)
		})
	}
}
