package httpserver_test

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/httpserver"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// A formatFunc is a format that writes nothing.
type formatFunc func(*datatable.Table)

func (f formatFunc) Write(table *datatable.Table) error {
	f(table)
	return nil
}

func (formatFunc) Close() error { return nil }

func TestABlockIsEncodedBesideTheHandlerOnlyIfThereIsAPermitToSpare(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for permits, beside := range map[int]bool{1: false, 2: true} {
		t.Run(fmt.Sprint(permits), func(t *testing.T) {
			const rows = 500_000
			g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: permits}})
			require.NoError(t, err)
			var built, encoded atomic.Int64
			format := formatFunc(func(table *datatable.Table) {
				ahead := func() bool { return built.Load() > encoded.Load() }
				if encoded.Add(int64(table.Rows())) < rows && beside {
					assert.Eventually(t, ahead, time.Minute, time.Millisecond)
				} else {
					assert.False(t, ahead())
				}
			})
			s := serve(t, httpserver.Config{
				Formats: []httpserver.Format{httpserver.NewFormat("none", "text/plain", func(io.Writer) formatFunc { return format })},
				Scheduler: runner(t, sched.Config{Gate: g}, func(_ context.Context, _ *sched.Request, res *sched.Result) (err error) {
					for b := res.Rows(datatable.Schema{{Type: datatable.TypeBoolean}}); built.Load() < rows && err == nil; {
						b.Bool(built.Add(1) > 0)
						err = b.EndRow()
					}
					return err
				}),
			})
			s.post("format=none", "q")
			assert.EqualValues(t, rows, encoded.Load())
		})
	}
}
