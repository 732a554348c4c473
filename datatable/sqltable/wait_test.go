package sqltable_test

import (
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/sqltable"
)

func counting(n int64) (values []any) {
	for i := range n {
		values = append(values, i)
	}
	return values
}

func TestEveryReadIsInsideOneOfFewWaits(t *testing.T) {
	databuffertest.CheckLeaks(t)
	values := counting(20_000)
	var waiting bool
	var waits int
	source := func() *result { return &result{values: values, onRead: func() { require.True(t, waiting) }} }
	replayed := sqltable.Options{LookAheadBytes: 1, Replay: func() (*sql.Rows, error) { return source().query(t) }}
	for _, options := range []sqltable.Options{fixed(datatable.TypeLong), {}, replayed} {
		waits = 0
		options.Wait = func(wait func() error) error {
			waiting, waits = true, waits+1
			defer func() { waiting = false }()
			return wait()
		}
		_, got, err := copyOf(t.Context(), t, source(), options)
		require.NoError(t, err)
		assert.Equal(t, values, got)
		assert.Less(t, waits, len(values)/400)
	}
}

func TestBatchesAreCharged(t *testing.T) {
	budget := &databuffer.Budget{Limit: 32 << 10}
	options := fixed(datatable.TypeLong)
	options.Wait = func(wait func() error) error { return wait() }
	source := &result{values: counting(20_000)}
	_, _, err := copyOf(databuffer.WithAccount(t.Context(), budget), t, source, options)
	require.ErrorIs(t, err, databuffer.ErrOverBudget)
	assert.Less(t, source.read, 2000)
}

func TestQueryGivesBackItsConnectionWhenAWaitFails(t *testing.T) {
	databuffertest.CheckLeaks(t)
	stopped := errors.New("stopped")
	for failAt := range 3 {
		db := sql.OpenDB(&result{values: counting(20_000)})
		budget := &databuffer.Budget{Limit: 1 << 20}
		options, waits := fixed(datatable.TypeLong), 0
		options.Wait = func(wait func() error) error {
			if err := wait(); err != nil {
				return err
			}
			waits++
			if waits > failAt {
				return stopped
			}
			return nil
		}
		err := sqltable.Query(databuffer.WithAccount(t.Context(), budget), db, func(schema datatable.Schema) *datatable.Builder {
			b := datatable.NewBuilder(t.Context(), schema, datatable.Options{})
			t.Cleanup(b.Release)
			return b
		}, options, "")
		require.ErrorIs(t, err, stopped)
		assert.Zero(t, budget.InUse())
		assert.Eventually(t, func() bool { return db.Stats().InUse == 0 }, time.Minute, time.Millisecond)
		require.NoError(t, db.Close())
	}
}
