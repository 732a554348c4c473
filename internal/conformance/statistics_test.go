package conformance

import (
	"context"
	"runtime"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched"
)

func TestBadMetadataStopsTheWorkAtOnce(t *testing.T) {
	bothWays(t, func(t *testing.T, start starter, fetch fetcher) {
		stopped := make(chan error, 1)
		c := start(t, settings{scheduler: runner(t, func(_ context.Context, req *sched.Request, res *sched.Result) error {
			if req.ID == 2 {
				_ = writeRows(res.Rows(schema), 3)
			}
			res.SetMetadata(req.Query, "many")
			stopped <- writeRows(res.Rows(schema), 20)
			return nil
		})}).connect()
		for key, want := range map[string]string{"nope": `"nope" is not one of`, "numDocsScanned": `cannot be "many"`} {
			for _, id := range []int64{1, 2} {
				_, err := fetch(t.Context(), c, &sched.Request{ID: id, Query: key})
				assert.ErrorContains(t, err, want)
				assert.ErrorContains(t, await(t, stopped), want)
			}
		}
	})
}

func TestSerializationTimeIsMeasuredOnRequest(t *testing.T) {
	const key = "responseSerializationCpuTimeNs"
	overEach(t, func(t *testing.T, start starter) {
		needs(t, wholeTables)
		for _, measure := range []bool{false, true} {
			r, err := sched.New(sched.HandlerFunc(counting), sched.Config{MeasureSerialization: measure})
			require.NoError(t, err)
			got, err := fetchWhole(t.Context(), start(t, settings{scheduler: r}).connect(), rows(400))
			require.NoError(t, err)
			assert.EqualValues(t, 400, got.rows)
			if !measure || runtime.GOOS != "linux" {
				assert.NotContains(t, got.notes.Metadata, key)
				continue
			}
			took, err := strconv.ParseInt(got.notes.Metadata[key], 10, 64)
			require.NoError(t, err)
			assert.Positive(t, took)
		}
	})
}
