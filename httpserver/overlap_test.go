package httpserver_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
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

// longText builds about so many MiB that hardly compress, and calls each before every row.
func longText(mib int, each func(row int)) sched.HandlerFunc {
	return func(_ context.Context, _ *sched.Request, res *sched.Result) (err error) {
		b, random, noise := res.Rows(echoSchema), rand.NewChaCha8([32]byte{}), make([]byte, 750)
		for row := 0; row < mib<<10 && err == nil; row++ {
			each(row)
			_, _ = random.Read(noise) // it never fails
			b.String(base64.StdEncoding.EncodeToString(noise))
			err = b.EndRow()
		}
		return err
	}
}

// A slowReader is a response that takes its time over each write.
type slowReader struct {
	*httptest.ResponseRecorder
	timeEach time.Duration
}

func (r slowReader) Write(p []byte) (int, error) {
	time.Sleep(r.timeEach)
	return len(p), nil
}

func TestAHelpersWaitForTheReaderIsNotTakenFromTheHandlersTime(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	synctest.Test(t, func(t *testing.T) {
		const mib, rowTime = 8, time.Millisecond
		var report sched.Report
		handler, err := httpserver.New(httpserver.Config{
			Scheduler: runner(t, sched.Config{Observe: func(r sched.Report) { report = r }}, longText(mib, func(int) { time.Sleep(rowTime) })),
		})
		require.NoError(t, err)
		start := time.Now()
		handler.ServeHTTP(slowReader{httptest.NewRecorder(), 200 * time.Millisecond}, httptest.NewRequest(http.MethodPost, "/query", strings.NewReader("q")))
		require.NoError(t, report.Err)
		assert.Equal(t, mib<<10*rowTime, report.Building)
		assert.Equal(t, time.Since(start), report.Building+report.Sending)
	})
}

func TestAZstdExportStaysWithinWhatItReserves(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for _, blockBytes := range []int{datatable.DefaultBlockBytes, datatable.DefaultBlockBytes / 2} {
		synctest.Test(t, func(t *testing.T) {
			g, err := gate.New(gate.Config{})
			require.NoError(t, err)
			var reserved, most int64
			handler, err := httpserver.New(httpserver.Config{Scheduler: runner(t, sched.Config{Gate: g, BlockBytes: blockBytes}, longText(8, func(row int) {
				synctest.Wait() // so that a helper holds all that it can
				memory := g.Stats().Memory
				if most = max(most, memory.ActualBytes); row == 0 {
					reserved = memory.EstimatedBytes
				}
			}))})
			require.NoError(t, err)
			request, response := httptest.NewRequest(http.MethodPost, "/query", strings.NewReader("q")), httptest.NewRecorder()
			request.Header.Set("Accept-Encoding", "zstd")
			handler.ServeHTTP(slowReader{response, 10 * time.Millisecond}, request)
			require.Equal(t, "zstd", response.Header().Get("Content-Encoding"))
			assert.Greater(t, most, int64(2*blockBytes+64<<10), "what any other stream reserves")
			assert.LessOrEqual(t, most, reserved)
		})
	}
}
