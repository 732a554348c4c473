package tcpconn

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestScratchIsUnderTwiceWhatIsChargedFor(t *testing.T) {
	for _, size := range []int{1 << 20, 64<<10 + 1, 64 << 10, 32<<10 + 1, 32 << 10, 8<<10 + 1, 8 << 10, bufferSize + 1} {
		s := newScratch([]byte("start"), size)
		assert.Len(t, s.B, size)
		assert.Equal(t, "start", string(s.B[:5]))
		assert.Less(t, cap(s.B), 2*size)
		s.release()
	}
}
