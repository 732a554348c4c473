package sqltable_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/sqltable"
	"github.com/tablewire/tablewire/internal/timeslice"
)

func directly(wait func() error) error { return wait() }

var errGaveWay = errors.New("gave way")

type stoppedHolder struct{}

func (stoppedHolder) GiveWay(context.Context) (bool, error) { return false, errGaveWay }

func TestReadingThatReachesNoBuilderGivesWay(t *testing.T) {
	for _, phase := range []string{"survey", "replay", "batch"} {
		t.Run(phase, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				slow := &result{values: counting(100), onRead: func() { time.Sleep(timeslice.Length) }}
				source, options := slow, sqltable.Options{}
				switch phase {
				case "replay":
					source = &result{values: counting(100)}
					options = sqltable.Options{LookAheadBytes: 1, Replay: func() (*sql.Rows, error) { return slow.query(t) }}
				case "batch":
					options.Wait = directly
				}
				ctx := context.WithValue(t.Context(), timeslice.Key{}, &timeslice.Slicer{Holder: stoppedHolder{}})
				_, _, err := copyOf(ctx, t, source, options)
				require.ErrorIs(t, err, errGaveWay)
				assert.Less(t, slow.read, 100)
			})
		})
	}
}

// A crowdedAccount has room only for those that wait.
type crowdedAccount struct{ databuffer.Budget }

func (*crowdedAccount) Charge(int64) error { return databuffer.ErrOverBudget }

func (a *crowdedAccount) AwaitCharge(_ context.Context, least, _ int64) (int64, error) {
	return least, a.Budget.Charge(least)
}

func TestHeldRowsAndBatchesWaitForMemory(t *testing.T) {
	for _, options := range []sqltable.Options{{}, {Wait: directly}} {
		account := new(crowdedAccount)
		rows, err := (&result{values: counting(20_000)}).query(t)
		require.NoError(t, err)
		err = sqltable.Copy(databuffer.WithAccount(t.Context(), account), rows, func(schema datatable.Schema) *datatable.Builder {
			assert.Positive(t, account.InUse())
			b := datatable.NewBuilder(t.Context(), schema, datatable.Options{})
			t.Cleanup(b.Release)
			return b
		}, options)
		require.NoError(t, err)
		assert.Zero(t, account.InUse())
	}
}
