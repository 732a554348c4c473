package httpserver_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/httpserver"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// An encoder keeps its block, so what it holds does not all go to the reader.
func TestAnExportThatIsInAMemoryDeadlockFailsOnceItsPiecesAreWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const mib, writeTime = 1 << 20, time.Millisecond
		databuffertest.CheckLeaks(t)
		g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: 2, Memory: 8 * mib}})
		require.NoError(t, err)
		older, err := g.Acquire(t.Context(), gate.Request{})
		require.NoError(t, err)
		defer older.Release()
		go func() {
			time.Sleep(writeTime / 2)
			var held int64
			defer func() { older.Refund(held) }()
			for ; held < 6*mib; held += databuffer.PageSize {
				_, err := older.AwaitCharge(t.Context(), databuffer.PageSize, databuffer.PageSize)
				assert.NoError(t, err)
			}
		}()

		var report sched.Report
		config := sched.Config{Gate: g, Observe: func(r sched.Report) { report = r }}
		handler, err := httpserver.New(httpserver.Config{Logger: quiet, Scheduler: runner(t, config, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
			b := res.Rows(echoSchema)
			b.String(strings.Repeat("x", 3*mib))
			return b.EndRow()
		})})
		require.NoError(t, err)
		start := time.Now()
		assert.PanicsWithValue(t, http.ErrAbortHandler, func() {
			handler.ServeHTTP(slowReader{httptest.NewRecorder(), writeTime}, httptest.NewRequest(http.MethodPost, "/query", strings.NewReader("q")))
		})
		synctest.Wait()
		require.ErrorIs(t, report.Err, gate.ErrResourceLimit)
		assert.Less(t, time.Since(start), 100*writeTime)
	})
}
