package compat_test

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/compat"
	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

type submitFunc func(*sched.Request) *compat.Future

func (f submitFunc) Submit(_ context.Context, req *sched.Request) *compat.Future { return f(req) }

func answering(data []byte, err error) submitFunc {
	return func(*sched.Request) *compat.Future {
		f := new(compat.Future)
		f.Settle(data, err)
		return f
	}
}

type responseOnly struct{ table *databuffer.Buffer }

func (s responseOnly) SubmitResponse(context.Context, *sched.Request) *sched.Future {
	f := new(sched.Future)
	f.Settle(s.table.Retain(), nil)
	return f
}

func adapt(t *testing.T, scheduler any) *compat.Scheduler {
	s, err := compat.New(scheduler)
	require.NoError(t, err)
	return s
}

// streaming returns a request whose sink must stay unused.
func streaming(t *testing.T) *sched.Request {
	return &sched.Request{ID: 7, Sink: func(_ context.Context, block *databuffer.Buffer) error {
		block.Release()
		t.Error("a block went to the sink")
		return nil
	}}
}

const rowCount = 1 << 19 // several blocks

var errPartial = errors.New("a segment is missing")

func partialRunner(t *testing.T) *sched.Runner {
	r, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		res.AddError(errPartial)
		return res.Rows(datatable.Schema{{Name: "n", Type: datatable.TypeLong}}).AppendColumns(datatable.Values(make([]int64, rowCount)))
	}), sched.Config{})
	require.NoError(t, err)
	return r
}

func decode(t *testing.T, data []byte) *datatable.Table {
	buf := databuffer.Wrap(data)
	defer buf.Release()
	table, err := datatable.Decode(buf)
	require.NoError(t, err)
	t.Cleanup(table.Release)
	return table
}

func TestSliceIsWrappedNotCopied(t *testing.T) {
	data := make([]byte, 3*databuffer.PageSize+1)
	s := adapt(t, answering(data, errPartial))

	buf, err := s.SubmitResponse(t.Context(), &sched.Request{}).Wait(t.Context())
	defer buf.Release()
	assert.ErrorIs(t, err, errPartial)
	require.Equal(t, len(data), buf.Len())
	for offset := 0; offset < len(data); offset += databuffer.PageSize {
		assert.Same(t, &data[offset], &buf.BorrowAt(offset)[0])
	}

	same, _ := s.Submit(t.Context(), &sched.Request{}).Wait(t.Context())
	assert.Same(t, &data[0], &same[0])
}

func TestWrappedSliceIsChargedByLength(t *testing.T) {
	budget := &databuffer.Budget{Limit: 150}
	ctx := databuffer.WithAccount(t.Context(), budget)
	s := adapt(t, answering(make([]byte, 100), nil))

	first, err := s.SubmitResponse(ctx, &sched.Request{}).Wait(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 100, budget.InUse())
	second, err := s.SubmitResponse(ctx, &sched.Request{}).Wait(ctx)
	assert.Nil(t, second)
	assert.ErrorIs(t, err, databuffer.ErrOverBudget)
	first.Release()
	assert.Zero(t, budget.InUse())
}

func TestSubmitOverSubmitResponseCostsOneCopy(t *testing.T) {
	databuffertest.CheckLeaks(t)
	table, _ := partialRunner(t).Process(t.Context(), &sched.Request{})
	defer table.Release()
	s := adapt(t, responseOnly{table})

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	data, err := s.Submit(t.Context(), &sched.Request{}).Wait(t.Context())
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.InEpsilon(t, table.Len(), after.TotalAlloc-before.TotalAlloc, 0.02)
	assert.Equal(t, table.Bytes(), data)
}

func TestByteSliceFormsGiveTheWholeResult(t *testing.T) {
	r := partialRunner(t)
	for name, fetch := range map[string]func(context.Context, *sched.Request) ([]byte, error){
		"Submit": func(ctx context.Context, req *sched.Request) ([]byte, error) {
			return adapt(t, r).Submit(ctx, req).Wait(ctx)
		},
		"ProcessAndSerialize": func(ctx context.Context, req *sched.Request) ([]byte, error) {
			return compat.ProcessAndSerialize(ctx, r, req)
		},
		"NewTask": func(ctx context.Context, req *sched.Request) ([]byte, error) {
			run, future := compat.NewTask(ctx, r, req)
			run()
			return future.Wait(ctx)
		},
	} {
		t.Run(name, func(t *testing.T) {
			databuffertest.CheckLeaks(t)
			req := streaming(t)
			data, err := fetch(t.Context(), req)
			assert.ErrorIs(t, err, errPartial)
			assert.Equal(t, rowCount, decode(t, data).Rows())
			assert.NotNil(t, req.Sink, "the caller's request is left alone")

			data, err = fetch(t.Context(), &sched.Request{MaxResponseBytes: 100})
			assert.ErrorIs(t, err, datatable.ErrTooLarge)
			assert.Nil(t, data)
		})
	}
}

func TestSubmitNeverSeesASink(t *testing.T) {
	var seen []*sched.Request
	s := adapt(t, submitFunc(func(req *sched.Request) *compat.Future {
		seen = append(seen, req)
		return new(compat.Future)
	}))
	s.SubmitResponse(t.Context(), streaming(t))
	s.Submit(t.Context(), streaming(t))
	assert.Equal(t, []*sched.Request{{ID: 7}, {ID: 7}}, seen)
}

func TestSubmitThatGivesNothingIsAnInternalError(t *testing.T) {
	for _, submit := range []submitFunc{answering(nil, nil), answering([]byte{}, nil), func(*sched.Request) *compat.Future { return nil }} {
		_, err := adapt(t, submit).SubmitResponse(t.Context(), &sched.Request{}).Wait(t.Context())
		assert.ErrorIs(t, err, sched.ErrInternal)
	}
}

func TestBaseAloneIsNoScheduler(t *testing.T) {
	var empty struct{ compat.Base }
	_, err := compat.New(&empty)
	assert.ErrorIs(t, err, compat.ErrNoMethod)
	_, err = empty.SubmitResponse(t.Context(), &sched.Request{}).Wait(t.Context())
	assert.ErrorContains(t, err, "compat.New")
}

func TestExplicitChoiceBeatsDetection(t *testing.T) {
	// Go finds both methods at the same depth, so detection picks SubmitResponse.
	table := databuffer.Wrap([]byte("paged"))
	defer table.Release()
	tie := struct {
		submitFunc
		responseOnly
	}{answering([]byte("sliced"), nil), responseOnly{table}}
	overridden := struct {
		submitFunc
		sched.Scheduler
	}{tie.submitFunc, tie.responseOnly}

	answer := func(s *compat.Scheduler, err error) string {
		require.NoError(t, err)
		buf, err := s.SubmitResponse(t.Context(), &sched.Request{}).Wait(t.Context())
		require.NoError(t, err)
		defer buf.Release()
		// A server runs detection on s too, which must leave the choice alone.
		data, err := adapt(t, s).Submit(t.Context(), &sched.Request{}).Wait(t.Context())
		require.NoError(t, err)
		require.Equal(t, buf.Bytes(), data)
		return string(data)
	}
	assert.Equal(t, "paged", answer(compat.New(tie)))
	assert.Equal(t, "sliced", answer(compat.FromSubmit(tie)))
	assert.Equal(t, "sliced", answer(compat.New(overridden)))
	assert.Equal(t, "paged", answer(compat.FromSubmitResponse(overridden)))

	_, err := compat.FromSubmit(nil)
	assert.ErrorContains(t, err, "is nil")
	_, err = compat.FromSubmitResponse(nil)
	assert.ErrorContains(t, err, "is nil")
}

func TestErrorResponses(t *testing.T) {
	databuffertest.CheckLeaks(t)
	for want, data := range map[datatable.Exception][]byte{
		{Code: datatable.CodeExecution, Message: "failed: no such table"}:      compat.ErrorResponse(7, errors.New("no such table")),
		{Code: datatable.CodeShuttingDown, Message: "closed: shutting down"}:   compat.ShuttingDownResponse(7),
		{Code: datatable.CodeOutOfCapacity, Message: "overloaded: overloaded"}: compat.OutOfCapacityResponse(7),
	} {
		notes := decode(t, data).Notes()
		assert.Equal(t, []datatable.Exception{want}, notes.Exceptions)
		assert.Equal(t, "7", notes.Metadata[datatable.KeyRequestID])
	}
}
