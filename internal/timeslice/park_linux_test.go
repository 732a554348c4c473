package timeslice

import (
	"os"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPollRunsAGoroutineWhoseInputHasArrived(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	in, out, err := os.Pipe()
	require.NoError(t, err)
	defer out.Close()
	var read atomic.Int64
	go func() {
		defer in.Close()
		for {
			if _, err := in.Read(make([]byte, 1)); err != nil {
				return
			}
			read.Add(1)
		}
	}()

	// Go's scheduler has some chance in it, and an idle thread may take the event and then lose
	// its core. So a few bytes may be late. Without the polls, nearly all would be.
	const bytes = 100
	late := 0
	for written := int64(1); written <= bytes; written++ {
		_, err := out.Write([]byte{0})
		require.NoError(t, err)
		for range 3 {
			new(poller).poll(0)
		}
		if read.Load() < written {
			late++
			require.Eventually(t, func() bool { return read.Load() == written }, time.Minute, time.Millisecond)
		}
	}
	assert.Less(t, late, bytes/4)
}

func TestParkThatOutlastsTheStartOfARestDoesNotDelayTheNext(t *testing.T) {
	const park = 40 * time.Millisecond
	var b backoff
	at := time.Second
	for ; !b.active(at); at += park {
		b.observe(at, at+park, 1)
	}
	b.observe(at-park/2, at+park/2, 1) // another goroutine's
	b.ran.Add(int64(suspension / 2))
	at += suspension
	b.observe(at, at+park, 1)
	assert.True(t, b.active(at+park))
}
