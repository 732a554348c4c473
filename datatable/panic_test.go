package datatable_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
)

// A faultyAccount panics once it is broken.
type faultyAccount struct{ broken bool }

func (a *faultyAccount) Refund(int64) {}

func (a *faultyAccount) Charge(int64) error {
	if a.broken {
		panic("the account is broken")
	}
	return nil
}

func TestBuilderLeavesFreedPagesAloneAfterAPanic(t *testing.T) {
	databuffertest.CheckLeaks(t)
	account := new(faultyAccount)
	b := datatable.NewBuilder(databuffer.WithAccount(t.Context(), account), datatable.Schema{{Type: datatable.TypeLong}},
		datatable.Options{Emit: func(block *databuffer.Buffer) error { block.Release(); return nil }})
	defer b.Release()
	b.Long(1)
	require.NoError(t, b.EndRow())
	account.broken = true
	require.Panics(t, func() { _ = b.Flush() })

	var next databuffer.Writer
	want := make([]byte, 16*databuffer.PageSize)
	_, err := next.Write(want)
	require.NoError(t, err)
	other := next.Finish()
	defer other.Release()

	b.Long(-1)
	for at := 0; at < other.Len(); at += databuffer.PageSize {
		require.True(t, bytes.Equal(want[:databuffer.PageSize], other.BorrowAt(at)), "another owner's page was written to")
	}
}

func TestZeroBuilderPanics(t *testing.T) {
	require.Panics(t, func() { new(datatable.Builder).Int(1) })
	require.Panics(t, func() { new(datatable.Builder).Long(1) })
}
