// Package tokens is the arithmetic of the tokenbucket policy, which follows Apache
// Pinot's.
//
// Each group has a [Bucket], which its busy goroutines drain and which is refilled once a
// period. The group with the most tokens goes first. There is no timer: [Bucket.Settle]
// works out the balance when it is needed.
package tokens

import "time"

// Terms say how a bucket is refilled.
type Terms struct {
	// Rate is the tokens allowed for each millisecond.
	Rate int64
	// Period is the time between refills, in whole milliseconds.
	Period time.Duration
}

func (t Terms) allowance() int64 { return t.Rate * t.Period.Milliseconds() }

// refill gives the balance after a period ends: four parts fresh allowance and one part history.
func (t Terms) refill(balance, busy int64) int64 {
	return (4*t.allowance() + balance - t.Period.Milliseconds()*busy) / 5
}

// A Bucket holds a group's tokens. One pays for a millisecond of one busy goroutine.
type Bucket struct {
	Balance int64
	// Busy is how many goroutines are spending. Settle before changing it.
	Busy int64

	settled, boundary time.Duration
	owed              time.Duration // less than a token
}

// Full returns a bucket whose first period begins now.
func Full(now time.Duration, terms Terms) Bucket {
	return Bucket{Balance: terms.allowance(), settled: now, boundary: now + terms.Period}
}

// Settle brings the balance up to now. How often it is called makes no difference.
func (b *Bucket) Settle(now time.Duration, terms Terms) {
	for b.boundary <= now {
		before, wholePeriod := b.Balance, b.boundary-b.settled == terms.Period
		b.debit(b.boundary)
		b.Balance = terms.refill(b.Balance, b.Busy)
		if wholePeriod && b.Balance == before {
			// Each period cuts the distance to this fixed point by five, so a long gap takes few turns.
			b.settled += (now - b.settled).Truncate(terms.Period)
		}
		b.boundary = b.settled + terms.Period
	}
	b.debit(now)
}

func (b *Bucket) debit(until time.Duration) {
	b.owed += (until - b.settled) * time.Duration(b.Busy)
	b.Balance -= b.owed.Milliseconds()
	b.owed %= time.Millisecond
	b.settled = until
}

// NextChange returns when the balance will differ, unless it is at rest.
func (b *Bucket) NextChange(terms Terms) (at time.Duration, changes bool) {
	if b.Busy == 0 {
		return b.boundary, terms.refill(b.Balance, 0) != b.Balance
	}
	busy := time.Duration(b.Busy)
	return min(b.boundary, b.settled+(time.Millisecond-b.owed+busy-1)/busy), true
}
