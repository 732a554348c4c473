package gather

import (
	"bytes"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A lender owns the slices that begin with its mark.
type lender struct {
	mark byte
	out  atomic.Int64
}

func (l *lender) Lend(p []byte) bool {
	if p[0] == l.mark {
		l.out.Add(1)
	}
	return p[0] == l.mark
}

func (l *lender) Return(count int) { l.out.Add(-int64(count)) }

func TestBytesLeaveInOrderAndLoansComeBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want, got bytes.Buffer
		q := NewQueue(func(vectors *net.Buffers) error {
			assert.LessOrEqual(t, len(*vectors), MaxVectors)
			assert.False(t, slices.ContainsFunc(*vectors, func(v []byte) bool { return len(v) == 0 }), "an empty vector")
			_, err := vectors.WriteTo(&got)
			return err
		})
		lenders := []*lender{{mark: 0}, {mark: 1}}
		for range rapid.IntRange(0, 30).Draw(t, "runs") {
			expected, mark := rapid.SampledFrom(lenders).Draw(t, "expected"), rapid.ByteMax(2).Draw(t, "mark")
			size := rapid.SampledFrom([]int{0, 1, 9, 16 << 10}).Draw(t, "size")
			q.Expect(expected)
			for range rapid.IntRange(1, min(2*MaxVectors, 2*maxBytes/max(1, size))).Draw(t, "writes") {
				p := bytes.Repeat([]byte{mark}, size)
				want.Write(p)
				if n, err := q.Write(p); n != size || err != nil {
					t.Fatalf("wrote %d of %d: %v", n, size, err)
				}
				if mark != expected.mark {
					clear(p) // as any caller of Write may
				}
			}
		}
		require.NoError(t, q.Flush())
		require.True(t, bytes.Equal(want.Bytes(), got.Bytes()))
		assert.Zero(t, lenders[0].out.Load())
		assert.Zero(t, lenders[1].out.Load())
	})
}

// stuck returns a queue whose first write is on its way, and whose sends end as outcomes says.
func stuck(t *testing.T) (q *Queue, sent chan net.Buffers, outcomes chan error) {
	sent, outcomes = make(chan net.Buffers, 100), make(chan error)
	q = NewQueue(func(vectors *net.Buffers) error {
		sent <- *vectors
		*vectors = nil
		return <-outcomes
	})
	write(t, q, []byte("first"))
	<-sent
	return q, sent, outcomes
}

func write(t *testing.T, q *Queue, p []byte) {
	_, err := q.Write(p)
	require.NoError(t, err)
}

func TestLentBytesAreNotCopiedAndCopiesAreJoined(t *testing.T) {
	q, sent, outcomes := stuck(t)
	page, owner := []byte("page"), &lender{mark: 'p'}
	q.Expect(owner)
	for _, p := range [][]byte{[]byte("a"), []byte("b"), page, []byte("c")} {
		write(t, q, p)
	}
	q.Forget(owner)
	write(t, q, page)
	outcomes <- nil

	vectors := <-sent
	require.Equal(t, net.Buffers{[]byte("ab"), page, []byte("cpage")}, vectors)
	assert.Same(t, &page[0], &vectors[1][0])
	assert.EqualValues(t, 1, owner.out.Load(), "it is held until it has left")
	outcomes <- nil
	require.NoError(t, q.Flush())
	assert.Zero(t, owner.out.Load())
}

func TestAStuckQueueHoldsLittleAndFailsItsWriter(t *testing.T) {
	for mark, limit := range map[byte]int64{'p': maxBytes, 'c': maxCopied} {
		synctest.Test(t, func(t *testing.T) {
			q, sent, outcomes := stuck(t)
			owner, broken := &lender{mark: 'p'}, errors.New("broken")
			q.Expect(owner)
			var taken atomic.Int64
			failure := make(chan error)
			go func() {
				for p := bytes.Repeat([]byte{mark}, 16<<10); ; taken.Add(int64(len(p))) {
					if _, err := q.Write(p); err != nil {
						failure <- err
						return
					}
				}
			}()
			synctest.Wait()
			assert.Equal(t, limit, taken.Load())

			outcomes <- broken
			assert.Equal(t, broken, <-failure)
			assert.Equal(t, broken, q.Flush())
			assert.Empty(t, sent, "nothing follows a gap")
			assert.Zero(t, owner.out.Load())
		})
	}
}
