package cancelwatch

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type counter struct{ told int }

func (c *counter) Cancelled() { c.told++ }

func TestOnlyTheWatcherThatHasTheSlotIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var slot Slot
		var gone, present counter
		require.True(t, slot.Watch(&gone))
		assert.False(t, slot.Watch(&present), "it is taken")
		slot.Leave()
		require.True(t, slot.Watch(&present))
		slot.Fire()
		slot.Fire()
		synctest.Wait()
		assert.Equal(t, []int{0, 1}, []int{gone.told, present.told})
		assert.False(t, slot.Watch(&gone), "it has fired")
	})
}

type owner struct {
	context.Context
	slot Slot
}

func (o *owner) CancelSlot() *Slot { return &o.slot }

func TestADerivedContextHasNoSlot(t *testing.T) {
	parent := &owner{Context: t.Context()}
	assert.Same(t, &parent.slot, Of(parent))
	derived, cancel := context.WithCancel(parent)
	defer cancel()
	assert.False(t, Of(derived).Watch(new(counter)))
}
