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
	"github.com/tablewire/tablewire/internal/delivery"
	"github.com/tablewire/tablewire/internal/timeslice"
)

// A puppet is a helper whose encoder does one step at a time, as the test sends them.
type puppet struct {
	timeslice.Holder
	*helper
	steps            chan func(ctx context.Context) (done bool, err error)
	reader, permit   chan struct{} // end a wait for each
	yielded, helping atomic.Bool
	released         atomic.Int32
}

func (*puppet) HasRoomForHelper(int) bool { return true }
func (p *puppet) SetHelping(on bool)      { p.helping.Store(on) }

func newPuppet() *puppet {
	p := &puppet{steps: make(chan func(context.Context) (bool, error)), reader: make(chan struct{}), permit: make(chan struct{})}
	yield := func(wait func() error) error {
		p.yielded.Store(true)
		defer p.yielded.Store(false)
		err := wait()
		<-p.permit
		return err
	}
	ctx := context.WithValue(context.Background(), timeslice.Key{}, &timeslice.Slicer{Holder: p})
	p.helper = newHelper(ctx, yield, func(ctx context.Context, block *databuffer.Buffer) error {
		defer block.Release()
		for {
			if done, err := (<-p.steps)(ctx); done {
				return err
			}
		}
	})
	return p
}

func (p *puppet) giveBlock() error {
	return p.give(databuffer.Adopt(func() { p.released.Add(1) }, []byte("rows")))
}

func (p *puppet) awaitReader() {
	p.steps <- func(ctx context.Context) (bool, error) {
		return false, delivery.PauseFrom(ctx)(func() error {
			<-p.reader
			return nil
		})
	}
	synctest.Wait()
}

func (p *puppet) endBlock(err error) {
	p.steps <- func(context.Context) (bool, error) { return true, err }
	synctest.Wait()
}

func inBackground(f func() error) chan error {
	done := make(chan error, 1)
	go func() { done <- f() }()
	synctest.Wait()
	return done
}

func TestThePermitIsGivenUpOnlyWhileHandlerAndHelperBothWait(t *testing.T) {
	for _, helperFirst := range []bool{true, false} {
		for _, joins := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				p := newPuppet()
				require.NoError(t, p.giveBlock())
				assert.True(t, p.helping.Load())
				if helperFirst {
					p.awaitReader()
				}
				assert.False(t, p.yielded.Load(), "the handler is computing")
				handler := inBackground(map[bool]func() error{true: p.join, false: p.giveBlock}[joins])
				if !helperFirst {
					assert.False(t, p.yielded.Load(), "the helper is computing")
					p.awaitReader()
				}
				assert.True(t, p.yielded.Load())

				p.reader <- struct{}{}
				synctest.Wait()
				assert.False(t, p.helping.Load(), "it has no permit yet")
				p.permit <- struct{}{}
				synctest.Wait()
				assert.True(t, p.helping.Load())
				assert.Empty(t, handler)

				p.endBlock(nil)
				require.NoError(t, <-handler)
				if !joins {
					p.endBlock(nil)
				}
				assert.False(t, p.helping.Load())
			})
		}
	}
}

func TestAHelpersFailureReachesTheHandlerAndDropsLaterBlocks(t *testing.T) {
	broken := errors.New("broken")
	for want, fail := range map[error]func(context.Context) (bool, error){
		broken: func(context.Context) (bool, error) { return true, broken },
		errSinkExited: func(context.Context) (bool, error) {
			runtime.Goexit()
			return false, nil
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := newPuppet()
			require.NoError(t, p.giveBlock())
			second := inBackground(p.giveBlock)
			p.steps <- fail
			assert.Equal(t, want, <-second)
			assert.Equal(t, want, p.giveBlock())
			assert.Equal(t, want, p.join())
			assert.EqualValues(t, 3, p.released.Load())
			assert.False(t, p.helping.Load())
		})
	}
}
