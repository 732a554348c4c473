package grpcserve

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
)

func TestDroppedBuffersComeBack(t *testing.T) {
	databuffertest.CheckLeaks(t)
	var budget databuffer.Budget
	pages := databuffer.Writer{Account: &budget}
	_, err := pages.WriteString(strings.Repeat("0123456789", 10_000))
	require.NoError(t, err)
	payload, l := pages.Finish(), newLoan()
	data := Lend(&Tracker{loan: l}, nil, payload)
	payload.Release()

	l.writeOff()
	assert.Zero(t, budget.InUse(), "the budget comes back at once")
	assert.Equal(t, "0123456789", string(data[1].ReadOnlyData()[:10]), "while gRPC can still read")
	assert.Eventually(t, func() bool {
		runtime.GC()
		select {
		case <-l.returned:
			return true
		default:
			return false
		}
	}, 10*time.Second, time.Millisecond)
}
