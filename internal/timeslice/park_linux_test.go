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

	// Go's scheduler has some chance in it, so a poll may be needed twice. Without any, hardly a byte would be read.
	for written := int64(1); written <= 100; written++ {
		_, err := out.Write([]byte{0})
		require.NoError(t, err)
		for range 3 {
			new(poller).poll(0)
		}
		require.Equal(t, written, read.Load())
	}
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
