package gate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched/gate"
)

func TestAQueueOutlivesAPanicInDropped(t *testing.T) {
	var dropped []int
	q, err := gate.NewQueue(gate.Config{}, func(work int, _ error) {
		dropped = append(dropped, work)
		panic("in dropped")
	})
	require.NoError(t, err)
	defer q.Close()
	require.NoError(t, q.Publish(t.Context(), gate.Request{}, 1))
	require.NoError(t, q.SetEpoch(2))
	require.NoError(t, q.Wait(t.Context()))
	assert.Equal(t, []int{1}, dropped)

	require.NoError(t, q.Publish(t.Context(), gate.Request{}, 2))
	a, err := q.Receive(t.Context())
	require.NoError(t, err)
	a.Ticket.Release()
	assert.Equal(t, 2, a.Work)
}
