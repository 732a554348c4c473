package timetext

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var units = []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}

func TestClockText(t *testing.T) {
	assert.Equal(t, "-838:59:59.000001", string(AppendClock(nil, -(838*3600+3599)*1e6-1, time.Microsecond)))
	assert.Equal(t, "00:00:07", string(AppendClock(nil, 7, time.Second)))
	for _, bad := range []string{"", "1:2:3", "00:60:00", "00:00:00.0001", "+1:00:00", "00:00:0x", "2562047788016:00:00"} {
		_, ok := ParseClock(bad, time.Millisecond)
		assert.False(t, ok, bad)
	}
	rapid.Check(t, func(t *rapid.T) {
		ticks := rapid.OneOf(rapid.Int64(), rapid.Just[int64](math.MinInt64)).Draw(t, "ticks")
		unit := rapid.SampledFrom(units).Draw(t, "unit")
		got, ok := ParseClock(string(AppendClock(nil, ticks, unit)), unit)
		require.True(t, ok)
		require.Equal(t, ticks, got)
	})
}

func TestTimestampText(t *testing.T) {
	at := time.Date(-44, 3, 15, 1, 2, 3, 4000, time.UTC)
	assert.Equal(t, "-0044-03-15T01:02:03.000004", string(AppendTimestamp(nil, at, time.Microsecond, false)))
	for _, bad := range []string{"0000-00-00", "2024-02-30", "2024-01-01 00:00:00.0000000001", "infinity"} {
		_, ok := ParseSQL(bad)
		assert.False(t, ok, bad)
	}
	rapid.Check(t, func(t *rapid.T) {
		want := time.UnixMilli(rapid.Int64().Draw(t, "ms")).UTC()
		got, ok := ParseSQL(string(AppendTimestamp(nil, want, time.Millisecond, rapid.Bool().Draw(t, "instant"))))
		require.True(t, ok)
		require.True(t, want.Equal(got), "%v became %v", want, got)
	})
}
