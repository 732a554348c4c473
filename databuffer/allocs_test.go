//go:build !race

package databuffer_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
)

func TestShortBuffersDoNotTakeTheListsOfLongOnes(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // a pool keeps some items for each processor
	const size = 1024 * page
	long, word := written(t, nil, make([]byte, size)), []byte("word")
	defer long.Release()
	reframe := func() {
		head := databuffer.Wrap(word)
		t.Cleanup(head.Release) // stays in use, with whichever list it got
		body := long.Slice(1, size)
		defer body.Release()
		databuffer.Join(head, body).Release()
	}
	reframe()

	const rounds = 10
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range rounds {
		reframe()
	}
	runtime.ReadMemStats(&after)
	require.Less(t, (after.TotalAlloc-before.TotalAlloc)/rounds, uint64(size/2000))
}
