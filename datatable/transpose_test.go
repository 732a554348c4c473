package datatable

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTransposesEqualTheirPlainTwins(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		compareTransposes(t, rapid.Int32(), 4)
		compareTransposes(t, rapid.Int64(), 8)
		compareTransposes(t, rapid.Float32(), 4)
		compareTransposes(t, rapid.Float64(), 8)
	})
}

func compareTransposes[T number](t *rapid.T, value *rapid.Generator[T], size int) {
	values := rapid.SliceOfN(value, 1, 40).Draw(t, "values")
	stride, guard := size+rapid.IntRange(0, 40).Draw(t, "gap"), rapid.IntRange(1, 8).Draw(t, "guard")
	length := (len(values)-1)*stride + size
	got := slices.Repeat([]byte{0xA5}, guard+length+guard)
	want, slots := slices.Clone(got), got[guard:][:length:length]
	scatter(slots, stride, values)
	plainScatter(want[guard:], stride, values)
	require.Equal(t, want, got)

	back, plain := make([]T, len(values)+1), make([]T, len(values))
	gather(back[:len(values)], slots, stride)
	plainGather(plain, slots, stride)
	require.Equal(t, values, plain)
	require.Equal(t, append(plain, 0), back)
	wide, plainWide := make([]uint64, len(values)+1), make([]uint64, len(values))
	gatherSlots(wide[:len(values)], size, slots, stride)
	plainGatherSlots(plainWide, size, slots, stride)
	require.Equal(t, append(plainWide, 0), wide)
	assert.Panics(t, func() { gatherSlots(plainWide, size, slots[:length-1], stride) })

	native, err := binary.Append(nil, binary.NativeEndian, back)
	require.NoError(t, err)
	for _, gather := range []func([]byte, int, []byte, int){gatherBytes, plainGatherBytes} {
		column := make([]byte, len(native))
		gather(column[:len(column)-size], size, slots, stride)
		require.Equal(t, native, column)
		assert.Panics(t, func() { gather(column[:len(column)-size], size, slots[:length-1], stride) })
	}
	assert.Panics(t, func() { scatter(slots[:length-1], stride, values) })
	assert.Panics(t, func() { gather(values, slots[:length-1], stride) })
}

func TestLanesEqualTheirPlainTwins(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		length := rapid.IntRange(1, 40).Draw(t, "length")
		var set laneSet
		for range rapid.IntRange(1, 20).Draw(t, "lanes") {
			set.width += rapid.IntRange(0, 8).Draw(t, "gap")
			if rapid.Bool().Draw(t, "wide") {
				addLane(&set, rapid.SliceOfN(rapid.Int64(), length, length).Draw(t, "values"), 8)
			} else {
				addLane(&set, rapid.SliceOfN(rapid.Float32(), length, length).Draw(t, "values"), 4)
			}
		}
		start := rapid.IntRange(0, length-1).Draw(t, "start")
		n := rapid.IntRange(1, length-start).Draw(t, "rows")

		const guard = 8
		size := n * set.width
		got := slices.Repeat([]byte{0xA5}, guard+size+guard)
		want, slots := slices.Clone(got), got[guard:][:size:size]
		scatterLanes(slots, set.width, set.lanes, start, n)
		for _, scatter := range set.twins {
			scatter(want[guard:], set.width, start, n)
		}
		require.Equal(t, want, got)
		assert.Panics(t, func() { scatterLanes(slots[:size-1], set.width, set.lanes, start, n) })
		assert.Panics(t, func() { scatterLanes(slots, set.width, set.lanes, length-n+1, n) })
	})
}

type laneSet struct {
	lanes []lane
	twins []plainLane
	width int
}

func addLane[T number](set *laneSet, values []T, size int) {
	values = slices.Clip(values)
	set.lanes, set.twins = append(set.lanes, newLane(values, set.width)), append(set.twins, newPlainLane(values, set.width))
	set.width += size
}
