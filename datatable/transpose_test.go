package datatable

import (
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
	assert.Panics(t, func() { scatter(slots[:length-1], stride, values) })
	assert.Panics(t, func() { gather(values, slots[:length-1], stride) })
}
