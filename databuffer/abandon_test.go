package databuffer_test

import (
	"bytes"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
)

func TestAbandonBalancesTheBooksWhateverTheWriterIsDoing(t *testing.T) {
	databuffertest.CheckLeaks(t)
	before, chunk := databuffer.PagesInUse(), make([]byte, 3*databuffer.PageSize)
	for round := range 100 {
		budget := new(databuffer.Budget)
		w, begun := &databuffer.Writer{Account: budget}, make(chan struct{})
		var writer sync.WaitGroup
		writer.Go(func() {
			_, err := w.Write(chunk)
			for close(begun); err == nil; _, err = w.Write(chunk) {
				switch round % 3 {
				case 0:
					w.Release()
				case 1:
					w.Finish().Release()
				}
			}
		})
		<-begun
		w.Abandon()
		writer.Wait()
		require.Zero(t, budget.InUse())
		require.Equal(t, before, databuffer.PagesInUse())
	}
}

func TestAnAbandonedBufferStaysReadableAndSparesSharedPages(t *testing.T) {
	databuffertest.CheckLeaks(t)
	budget, data := new(databuffer.Budget), bytes.Repeat([]byte("x"), 3*databuffer.PageSize)
	w := databuffer.Writer{Account: budget}
	_, err := w.Write(data)
	require.NoError(t, err)
	buf := w.Finish()
	shared := buf.Slice(0, 1)

	buf.Abandon()
	assert.EqualValues(t, databuffer.PageSize, budget.InUse())
	assert.Equal(t, data, buf.Bytes())
	buf.Release()
	buf.Abandon()
	shared.Release()
	assert.Zero(t, budget.InUse())
}
