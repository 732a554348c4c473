package sqlitedb_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/sqlitedb"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/internal/timeslice"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// manyPages takes far longer than a slice to count, in very few instructions.
const manyPages = "PRAGMA page_size = 512; CREATE TABLE t(v); INSERT INTO t " + endless + "SELECT zeroblob(400) FROM n LIMIT 30000"

// onOnePermit serves path through wrap, which gets the database's handler.
func onOnePermit(t *testing.T, path string, wrap func(sched.Handler) sched.HandlerFunc) (server, *gate.Gate) {
	databuffertest.CheckLeaks(t)
	db, err := sqlitedb.Open(t.Context(), path, sqlitedb.DefaultLimits())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: 1, TimeSlices: new(true)}})
	require.NoError(t, err)
	runner, err := sched.New(wrap(db), sched.Config{Gate: g})
	require.NoError(t, err)
	return server{runner, t}, g
}

func unwrapped(db sched.Handler) sched.HandlerFunc { return db.Handle }

func TestAnEndlessStepGivesWayAndCanBeCancelledWhilePaused(t *testing.T) {
	path, _ := create(t, "CREATE TABLE t(v)")
	s, g := onOnePermit(t, path, unwrapped)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	low := s.SubmitResponse(ctx, &sched.Request{Query: endless + "SELECT count(*) FROM n", Priority: sched.Low})
	time.Sleep(50 * time.Millisecond) // most likely into the step; the test holds either way

	patience, stop := context.WithTimeout(t.Context(), 20*time.Second)
	defer stop()
	high, err := g.Acquire(patience, gate.Request{Priority: gate.High})
	require.NoError(t, err)
	cancel()
	_, err = low.Wait(t.Context())
	require.ErrorIs(t, err, context.Canceled)
	require.Eventually(t, func() bool { return len(g.Requests()) == 1 }, time.Minute, time.Millisecond)
	high.Release()
	s.expect("SELECT 1", "LONG", "1")
}

type holderFunc func() error

func (f holderFunc) GiveWay(context.Context) (bool, error) { return false, f() }

func TestOneLongInstructionReachesChecks(t *testing.T) {
	path, _ := create(t, manyPages)
	stopped, checks := errors.New("stopped"), 0
	slicer := &timeslice.Slicer{Holder: holderFunc(func() error {
		checks++
		if checks == 15 { // more than compiling and planning can reach
			return stopped
		}
		return nil
	})}
	var failure error
	s, _ := onOnePermit(t, path, func(db sched.Handler) sched.HandlerFunc {
		return func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			failure = db.Handle(context.WithValue(ctx, timeslice.Key{}, slicer), req, res)
			return failure
		}
	})
	_, err := s.ask("SELECT count(*) FROM t")
	require.Error(t, err)
	require.ErrorIs(t, failure, stopped)
	s.expect("SELECT count(*) FROM t", "LONG", "30000")
}

// Checks would tell the gate that the request is getting on, and keep paused the reader that the writer waits for.
func TestWaitingForAWriterReachesNoChecks(t *testing.T) {
	path, writer := create(t, "CREATE TABLE t(v)")
	checks := 0
	slicer := &timeslice.Slicer{Holder: holderFunc(func() error { checks++; return nil })}
	s, _ := onOnePermit(t, path, func(db sched.Handler) sched.HandlerFunc {
		return func(ctx context.Context, req *sched.Request, res *sched.Result) error {
			ctx, cancel := context.WithTimeout(context.WithValue(ctx, timeslice.Key{}, slicer), 300*time.Millisecond)
			defer cancel()
			return db.Handle(ctx, req, res)
		}
	})
	require.NoError(t, writer.Exec("BEGIN EXCLUSIVE"))
	_, err := s.ask("SELECT * FROM t")
	require.Error(t, err)
	assert.Less(t, checks, 10)
}
