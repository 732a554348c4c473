package timeslice

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A holder notes when it is asked to give way.
type holder struct {
	asked []time.Time
	err   error
}

func (h *holder) GiveWay(context.Context) (bool, error) {
	h.asked = append(h.asked, time.Now())
	return false, h.err
}

func (h *holder) context() context.Context {
	return context.WithValue(context.Background(), Key{}, &Slicer{Holder: h})
}

func TestPacerChecksOnTimeWhateverAStepTakes(t *testing.T) {
	for _, step := range []time.Duration{100 * time.Nanosecond, time.Microsecond, 10 * time.Microsecond, time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			h := new(holder)
			ctx := h.context()
			pacer, looks := NewPacer(ctx), 0
			for ; len(h.asked) < 10; looks++ {
				steps := pacer.Slack() + 1
				time.Sleep(time.Duration(steps) * step)
				require.NoError(t, pacer.Step(ctx, steps))
			}
			for i := 1; i < len(h.asked); i++ {
				gap := h.asked[i].Sub(h.asked[i-1])
				assert.GreaterOrEqual(t, gap, Length, "steps of %v", step)
				assert.LessOrEqual(t, gap, max(step, Length+lookInterval), "steps of %v", step)
			}
			assert.Less(t, looks, 120, "steps of %v", step)
		})
	}
}

func TestPacerCountsABurstAsRunningButNotAWaitForTheReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const blocks, steps, step, burst = 50, 500, time.Microsecond, 50 * time.Millisecond
		ctx := new(holder).context()
		pacer, before := NewPacer(ctx), network.backoff.ran.Load()
		for range blocks {
			time.Sleep(burst)
			for range steps {
				time.Sleep(step)
				require.NoError(t, pacer.Step(ctx, 1))
			}
			pacer.HandOver(func() { time.Sleep(time.Minute) })
		}
		assert.InEpsilon(t, blocks*(burst+steps*step), network.backoff.ran.Load()-before, 0.05)
	})
}

func TestHoldersErrorIsReturned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := &holder{err: errors.New("stopped")}
		ctx := h.context()
		require.NoError(t, From(ctx).Check(ctx), "the first look begins the slice")
		time.Sleep(Length)
		require.ErrorIs(t, From(ctx).Check(ctx), h.err)
	})
}

func TestAHelperGivesWayButPollsOnlyIfNobodyElseDoes(t *testing.T) {
	for _, c := range []struct {
		helper    bool
		sincePoll time.Duration
		polls     bool
	}{{false, 2 * Length, true}, {true, 2 * Length, false}, {true, loneInterval, true}} {
		synctest.Test(t, func(t *testing.T) {
			network = poller{}
			h := new(holder)
			s := &Slicer{Holder: h, Helper: c.helper}
			s.Restart()
			time.Sleep(Length)
			network.sliced.set(now() - Length/2) // by the request's other goroutine
			network.polled.set(now() - c.sincePoll)
			require.NoError(t, s.Check(t.Context()))
			assert.Len(t, h.asked, 1)
			assert.Equal(t, c.polls, network.polled.get() == now(), "%+v", c)
			assert.Equal(t, now(), network.sliced.get(), "which tells the handler that it is not alone")
		})
	}
}

func TestNothingIsCheckedOutsideARequest(t *testing.T) {
	pacer := NewPacer(t.Context())
	assert.Greater(t, pacer.Slack(), 1<<30)
	require.NoError(t, pacer.Step(t.Context(), 1<<30))
	require.NoError(t, From(t.Context()).Check(t.Context()))
}

func TestBackoffIsForGoroutinesThatReachNoChecks(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		processors int
		parks      []time.Duration // in turn, one after another
		ran        float64         // how many processors handlers have meanwhile
		want       bool
	}{
		"a spinner on one processor":     {1, []time.Duration{10 * ms}, 0, true},
		"a spinner on one of two":        {2, []time.Duration{Length, 0}, 1, true},
		"more handlers than processors":  {2, []time.Duration{Length}, 2, false},
		"writers that are often done":    {2, []time.Duration{ms, ms, 0, 0, 0}, 1, false},
		"the machine stops now and then": {1, []time.Duration{100 * ms, 100 * ms, 0, 0, 0}, 0, false},
	} {
		var b backoff
		at := time.Second
		for i := 0; i < 10_000 && !b.active(at); i++ {
			took := c.parks[i%len(c.parks)]
			b.ran.Add(int64(c.ran * float64(took)))
			b.observe(at, at+took, c.processors)
			at += took
		}
		assert.Equal(t, c.want, b.active(at+suspension-1), name)
		assert.False(t, b.active(at+suspension), name)
	}
}

// A small request's park is slow if its answer is written meanwhile, and it ends before it has run a slice.
func TestAServerThatIsMostlyIdleGoesOnParking(t *testing.T) {
	for _, interval := range []time.Duration{3 * Length, 10 * Length, time.Second} {
		var b backoff
		for i := range 1000 {
			at := time.Second + time.Duration(i)*interval
			b.observe(at, at+Length, 1)
			require.False(t, b.active(at+Length), "a request every %v", interval)
		}
	}
}

func TestOnlyALongStreakBeginsARestAndAShortOneRenewsIt(t *testing.T) {
	const park = 10 * time.Millisecond
	var b backoff
	at := time.Second
	parksUntilRest := func() (n int) {
		for ; !b.active(at); at += park {
			b.observe(at, at+park, 1)
			n++
		}
		return n
	}
	assert.Equal(t, 12, parksUntilRest())
	at += suspension
	assert.Equal(t, 3, parksUntilRest())
	at += 2 * suspension
	assert.Equal(t, 12, parksUntilRest())
}
