package sched

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/timeslice"
)

// A puppet is a helper whose blocks end as the test says.
type puppet struct {
	timeslice.Holder
	*helper
	outcomes        chan func() error
	yielded, helped atomic.Bool
	reserved        atomic.Bool
	released        atomic.Int32
}

func (*puppet) HasRoomForHelper(int, int64) bool { return true }
func (p *puppet) HasReserved(int64) bool         { return p.reserved.Load() }
func (p *puppet) SetHelped(on bool)              { p.helped.Store(on) }

func newPuppet() *puppet {
	p := &puppet{outcomes: make(chan func() error)}
	yield := func(wait func() error) error {
		p.yielded.Store(true)
		defer p.yielded.Store(false)
		return wait()
	}
	p.helper = newHelper(context.Background(), p, yield, func(_ context.Context, block *databuffer.Buffer) error {
		defer block.Release()
		return (<-p.outcomes)()
	})
	return p
}

func (p *puppet) giveBlock() error {
	return p.give(databuffer.Adopt(func() { p.released.Add(1) }, []byte("rows")))
}

func inBackground(f func() error) chan error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	synctest.Wait()
	return done
}

func TestAHandlerYieldsWhileItWaitsForItsHelper(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPuppet()
		require.NoError(t, p.giveBlock())
		for _, call := range []func() error{p.giveBlock, p.join} {
			assert.False(t, p.yielded.Load())
			handler := inBackground(call)
			assert.Empty(t, handler)
			assert.True(t, p.yielded.Load())
			assert.True(t, p.helped.Load())
			p.outcomes <- func() error { return nil }
			require.NoError(t, <-handler)
		}
		assert.False(t, p.helped.Load())
		assert.EqualValues(t, 2, p.released.Load())
	})
}

func TestAHandlerRunsOneBlockFurtherAheadWithinItsReservation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, succeed := newPuppet(), func() error { return nil }
		p.reserved.Store(true)
		require.NoError(t, p.giveBlock())
		require.NoError(t, p.giveBlock())
		third := inBackground(p.giveBlock)
		assert.Empty(t, third)
		p.outcomes <- succeed
		require.NoError(t, <-third)

		fourth := inBackground(p.giveBlock)
		p.reserved.Store(false)
		p.outcomes <- succeed
		synctest.Wait()
		assert.Empty(t, fourth, "there is no room for a fifth")
		p.outcomes <- succeed
		require.NoError(t, <-fourth)
		p.outcomes <- succeed
		require.NoError(t, p.join())
		assert.EqualValues(t, 4, p.released.Load())
	})
}

func TestAHelpersFailureReachesTheHandlerAndDropsLaterBlocks(t *testing.T) {
	broken := errors.New("broken")
	for want, fail := range map[error]func() error{
		broken: func() error { return broken },
		errSinkExited: func() error {
			runtime.Goexit()
			return nil
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := newPuppet()
			p.reserved.Store(true)
			require.NoError(t, p.giveBlock())
			require.NoError(t, p.giveBlock())
			third := inBackground(p.giveBlock)
			p.outcomes <- fail
			assert.Equal(t, want, <-third)
			assert.Equal(t, want, p.giveBlock())
			assert.Equal(t, want, p.join())
			assert.EqualValues(t, 4, p.released.Load())
			assert.False(t, p.helped.Load())
		})
	}
}
