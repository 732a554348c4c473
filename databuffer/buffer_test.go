package databuffer_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
)

const page = databuffer.PageSize

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n), byte(n >> 8)}).Read(data)
	return data
}

func written(t require.TestingT, account databuffer.Account, data []byte) *databuffer.Buffer {
	w := databuffer.Writer{Account: account}
	_, err := w.Write(data)
	require.NoError(t, err)
	return w.Finish()
}

func TestBuffersBehaveLikeByteSlices(t *testing.T) {
	databuffertest.CheckLeaks(t)
	type held struct {
		buf  *databuffer.Buffer
		want []byte
	}
	sizes := rapid.OneOf(rapid.IntRange(0, 3*page), rapid.SampledFrom([]int{page - 1, page, page + 1, 2 * page}))
	rapid.Check(t, func(t *rapid.T) {
		var budgets [2]databuffer.Budget
		var live []held
		pick := func(t *rapid.T) int {
			if len(live) == 0 {
				t.Skip()
			}
			return rapid.IntRange(0, len(live)-1).Draw(t, "handle")
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				data := noise(sizes.Draw(t, "size"))
				live = append(live, held{written(t, &budgets[0], data), data})
			},
			"wrap": func(t *rapid.T) {
				data := noise(sizes.Draw(t, "size"))
				live = append(live, held{databuffertest.Split(data, rapid.IntRange(500, 2*page).Draw(t, "piece")), data})
			},
			"retain": func(t *rapid.T) {
				h := live[pick(t)]
				live = append(live, held{h.buf.Retain(), h.want})
			},
			"slice": func(t *rapid.T) {
				h := live[pick(t)]
				start := rapid.IntRange(0, len(h.want)).Draw(t, "start")
				end := rapid.IntRange(start, len(h.want)).Draw(t, "end")
				live = append(live, held{h.buf.Slice(start, end), h.want[start:end]})
			},
			"join": func(t *rapid.T) {
				a, b := live[pick(t)], live[pick(t)]
				live = append(live, held{databuffer.Join(a.buf, b.buf), slices.Concat(a.want, b.want)})
			},
			"move": func(t *rapid.T) {
				require.NoError(t, live[pick(t)].buf.MoveTo(&budgets[rapid.IntRange(0, 1).Draw(t, "account")]))
			},
			"uncharge": func(t *rapid.T) { live[pick(t)].buf.Uncharge() },
			"release": func(t *rapid.T) {
				i := pick(t)
				live[i].buf.Release()
				live = slices.Delete(live, i, i+1)
			},
		})
		for _, h := range live {
			requireHolds(t, h.buf, h.want)
			h.buf.Release()
		}
		require.Zero(t, budgets[0].InUse())
		require.Zero(t, budgets[1].InUse())
	})
}

func requireHolds(t *rapid.T, buf *databuffer.Buffer, want []byte) {
	require.Equal(t, len(want), buf.Len())
	require.True(t, bytes.Equal(want, buf.Bytes()))

	var out bytes.Buffer
	n, err := buf.WriteTo(&out)
	require.NoError(t, err)
	require.True(t, n == int64(len(want)) && bytes.Equal(want, out.Bytes()))

	at := 0
	for segment := range buf.BorrowSegments() {
		require.True(t, 0 < len(segment) && len(segment) <= page && cap(segment) == len(segment))
		require.Equal(t, want[at:at+len(segment)], segment)
		at += len(segment)
		require.Equal(t, want[at-1:at], buf.BorrowAt(at-1))
	}
	require.Equal(t, len(want), at)
	require.Nil(t, buf.BorrowAt(at))

	offset := rapid.IntRange(0, len(want)).Draw(t, "offset")
	got := make([]byte, rapid.IntRange(1, 2*page).Draw(t, "length"))
	read, err := buf.ReadAt(got, int64(offset))
	require.Equal(t, min(len(got), len(want)-offset), read)
	require.True(t, bytes.Equal(want[offset:offset+read], got[:read]))
	require.Equal(t, read < len(got), errors.Is(err, io.EOF))
}

func TestReadAtKeepsTheReaderContract(t *testing.T) {
	data := noise(300)
	buf := databuffertest.Split(data, 1, 7)
	defer buf.Release()
	require.NoError(t, iotest.TestReader(io.NewSectionReader(buf, 0, 300), data))
	_, err := buf.ReadAt(make([]byte, 1), -1)
	require.ErrorContains(t, err, "negative offset")
}

func TestWrappingSlicingAndJoiningCopyNothing(t *testing.T) {
	databuffertest.CheckLeaks(t)
	data, freed := noise(2*page+5), 0
	whole := databuffer.Adopt(func() { freed++ }, data[:3], nil, data[3:])
	part := whole.Slice(page, page+10)
	joined := databuffer.Join(part, part)
	whole.Release()
	part.Release()
	require.Same(t, &data[page], &joined.BorrowAt(10)[0])
	require.Zero(t, freed)
	joined.Release()
	require.Equal(t, 1, freed)
}

func TestBrokenLifetimesPanic(t *testing.T) {
	databuffertest.CheckLeaks(t)
	buf := written(t, nil, noise(2*page))
	other := buf.Retain()
	defer other.Release()
	require.Panics(t, func() { buf.Slice(1, 2*page+1) })
	require.Panics(t, func() { buf.Slice(2, 1) })
	const used = "databuffer: Buffer used after Release"
	require.PanicsWithValue(t, used, func() {
		for range buf.BorrowSegments() {
			buf.Release()
		}
	})
	require.PanicsWithValue(t, "databuffer: Buffer released twice", buf.Release)
	for name, use := range map[string]func(){
		"Len":      func() { buf.Len() },
		"Bytes":    func() { buf.Bytes() },
		"Retain":   func() { buf.Retain() },
		"Slice":    func() { buf.Slice(0, 0) },
		"Join":     func() { databuffer.Join(other, buf) },
		"BorrowAt": func() { buf.BorrowAt(0) },
		"ReadAt":   func() { _, _ = buf.ReadAt(nil, 0) },
		"WriteTo":  func() { _, _ = buf.WriteTo(io.Discard) },
		"MoveTo":   func() { _ = buf.MoveTo(nil) },
		"Uncharge": buf.Uncharge,
	} {
		require.PanicsWithValue(t, used, use, name)
	}
	require.Equal(t, noise(2*page), other.Bytes())
	require.NotPanics(t, (*databuffer.Buffer)(nil).Release)
}

// A shortWriter takes a fixed number of bytes, and then none.
type shortWriter struct {
	room int
	err  error
}

func (w *shortWriter) Write(p []byte) (int, error) {
	n := min(len(p), w.room)
	w.room -= n
	if n < len(p) {
		return n, w.err
	}
	return n, nil
}

func TestWriteToCountsAndReportsAShortWrite(t *testing.T) {
	buf := databuffertest.Split(noise(6000), 2) // more segments than one writev takes
	defer buf.Release()
	for _, c := range []struct {
		room       int
		give, want error
	}{{6000, nil, nil}, {4001, io.ErrClosedPipe, io.ErrClosedPipe}, {4001, nil, io.ErrShortWrite}} {
		n, err := buf.WriteTo(&shortWriter{c.room, c.give})
		require.ErrorIs(t, err, c.want)
		require.EqualValues(t, c.room, n)
	}
}

func TestHandlesAreSharedBetweenGoroutines(t *testing.T) {
	databuffertest.CheckLeaks(t)
	var budgets [4]databuffer.Budget
	data := noise(5 * page)
	buf := written(t, &budgets[0], data)
	var group sync.WaitGroup
	for i := range budgets {
		mine := buf.Retain()
		group.Go(func() {
			defer mine.Release()
			for start := range 200 {
				part := mine.Slice(start, 3*page)
				assert.NoError(t, part.MoveTo(&budgets[i]))
				assert.Equal(t, data[start:3*page], part.Bytes())
				part.Release()
			}
		})
	}
	buf.Release()
	group.Wait()
	for i := range budgets {
		require.Zero(t, budgets[i].InUse())
	}
}
