package conformance

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/compat"
	"github.com/tablewire/tablewire/datatable/param"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

func boundRequest() *sched.Request {
	return &sched.Request{Query: "q", Params: append(
		param.Positional(param.Null(), param.Bool(true), param.Int(-1), param.Float(math.Inf(1)), param.Bytes(nil), param.Time(time.Unix(1, 2))),
		param.Named("priority", param.Text("high")))}
}

// paramRunner returns a scheduler, and the requests that reach its handler.
func paramRunner(t *testing.T, accept bool) (*sched.Runner, chan sched.Request) {
	seen := make(chan sched.Request, 1)
	runner, err := sched.New(sched.HandlerFunc(func(_ context.Context, req *sched.Request, _ *sched.Result) error {
		seen <- *req
		return nil
	}), sched.Config{AcceptParams: accept})
	require.NoError(t, err)
	return runner, seen
}

// A forgetful scheduler was written before parameters, and drops them.
type forgetful struct{ *sched.Runner }

func (f forgetful) SubmitResponse(ctx context.Context, req *sched.Request) *sched.Future {
	return f.Runner.SubmitResponse(ctx, &sched.Request{ID: req.ID, Query: req.Query})
}

type forgetfulSlices struct{ *sched.Runner }

//nolint:staticcheck // the deprecated method is under test
func (f forgetfulSlices) Submit(ctx context.Context, req *sched.Request) *sched.BytesFuture {
	return f.Runner.Submit(ctx, &sched.Request{ID: req.ID, Query: req.Query})
}

func TestParamsReachAHandlerThatOptedIn(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		runner, seen := paramRunner(t, true)
		for _, s := range []settings{{scheduler: runner}, {scheduler: struct{ *sched.Runner }{runner}, intake: sched.Intake{AcceptParams: true}}} {
			c, req := start(t, s).connect(), boundRequest()
			table, err := c.Query(t.Context(), req)
			require.NoError(t, err)
			table.Release()
			got := await(t, seen)
			assert.Equal(t, req.Params, got.Params)
			assert.Equal(t, "q", got.Query)
			assert.Equal(t, sched.Normal, got.Priority)

			_, err = c.Query(t.Context(), &sched.Request{Params: param.Positional(param.Text("\xff"))})
			require.ErrorIs(t, err, sched.ErrBadRequest)
		}
	})
}

func TestNothingRunsWithoutItsParams(t *testing.T) {
	overEach(t, func(t *testing.T, start starter) {
		old, seenByOld := paramRunner(t, false)
		willing, seen := paramRunner(t, true)
		for _, s := range []settings{
			{scheduler: old},
			{scheduler: struct{ *sched.Runner }{old}, intake: sched.Intake{AcceptParams: true}},
			{scheduler: forgetful{willing}},
			{scheduler: forgetfulSlices{willing}, intake: sched.Intake{AcceptParams: true}},
		} {
			_, err := start(t, s).connect().Query(t.Context(), boundRequest())
			require.ErrorIs(t, err, sched.ErrBadRequest)
			require.ErrorContains(t, err, "takes no parameters")
			assert.True(t, sched.NeverRan(err))
		}
		assert.Zero(t, len(seenByOld)+len(seen))
	})
}

func TestParamsAreRefusedInProcessAndForPinot(t *testing.T) {
	old, _ := paramRunner(t, false)
	_, err := old.Process(t.Context(), boundRequest())
	require.ErrorIs(t, err, sched.ErrBadRequest)

	slices, err := compat.New(forgetfulSlices{old})
	require.NoError(t, err)
	_, err = slices.Submit(t.Context(), boundRequest()).Wait(t.Context()) //nolint:staticcheck // under test
	require.ErrorIs(t, err, sched.ErrBadRequest)

	_, err = (&grpcstream.Client{Pinot: true}).Query(t.Context(), boundRequest())
	require.ErrorIs(t, err, sched.ErrBadRequest)
}

func TestParamsCountTowardsARequestsSize(t *testing.T) {
	assert.Greater(t, serve.SizeOf(&sched.Request{Params: make([]param.Param, 1000)}, 0), int64(48_000))
	assert.Greater(t, serve.SizeOf(&sched.Request{Params: param.Positional(param.Bytes(make([]byte, 1<<20)))}, 0), int64(1<<20))
}
