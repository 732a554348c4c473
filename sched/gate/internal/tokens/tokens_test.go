package tokens

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var hundred = Terms{Rate: 100, Period: 100 * time.Millisecond}

func TestSettlingOftenChangesNothing(t *testing.T) {
	const end = 7*time.Second + 12_345*time.Microsecond
	for _, busy := range []int64{0, 1, 7, 500} {
		once := Full(0, hundred)
		once.Busy, once.Balance = busy, -123_456
		often := once
		for now := time.Duration(0); now < end; now += 333 * time.Microsecond {
			often.Settle(now, hundred)
		}
		often.Settle(end, hundred)
		once.Settle(end, hundred)
		assert.Equal(t, often, once, "%d busy", busy)
	}
}

func TestBucketCatchesUpAfterCenturies(t *testing.T) {
	terms := Terms{Rate: 100, Period: time.Millisecond}
	for busy, want := range map[int64]int64{0: 100, 10: 95, 1000: -400} {
		b := Full(0, terms)
		b.Busy = busy
		b.Settle(200*365*24*time.Hour, terms) // more periods than could be counted one by one
		assert.InDelta(t, want, b.Balance, 1, "%d busy", busy)
	}
}

func TestBalanceStandsUntilItsNextChange(t *testing.T) {
	b := Full(0, hundred)
	_, changes := b.NextChange(hundred)
	assert.False(t, changes, "a full bucket that nobody draws on")

	b.Busy = 3
	for range 1000 {
		at, changes := b.NextChange(hundred)
		assert.True(t, changes)
		before := b.Balance
		b.Settle(at-1, hundred)
		assert.Equal(t, before, b.Balance)
		b.Settle(at, hundred)
		assert.NotEqual(t, before, b.Balance)
	}
}
