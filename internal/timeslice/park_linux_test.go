package timeslice

import (
	"os"
	"runtime"
	"sync/atomic"
	"testing"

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
			new(poller).poll()
		}
		require.Equal(t, written, read.Load())
	}
}
