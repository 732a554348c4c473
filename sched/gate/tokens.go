package gate

import "time"

// idlePeriods is how long an idle group is remembered. Any less, and a pause would erase its debt.
const idlePeriods = 10

type tokenTerms struct {
	rate   int64
	period time.Duration
}

func (t tokenTerms) allowance() int64 { return t.rate * t.period.Milliseconds() }

// refill gives the balance after a period ends: four parts fresh allowance and one part history.
func (t tokenTerms) refill(balance, busy int64) int64 {
	return (4*t.allowance() + balance - t.period.Milliseconds()*busy) / 5
}

// A bucket holds a group's tokens. One pays for a millisecond of one busy goroutine.
type bucket struct {
	balance, busy     int64
	settled, boundary time.Duration
	owed              time.Duration // less than a token
}

func newBucket(now time.Duration, terms tokenTerms) bucket {
	return bucket{balance: terms.allowance(), settled: now, boundary: now + terms.period}
}

// settle brings the balance up to now. How often it is called makes no difference.
func (b *bucket) settle(now time.Duration, terms tokenTerms) {
	for b.boundary <= now {
		before, wholePeriod := b.balance, b.boundary-b.settled == terms.period
		b.debit(b.boundary)
		b.balance = terms.refill(b.balance, b.busy)
		if wholePeriod && b.balance == before {
			// Each period cuts the distance to this fixed point by five, so a long gap takes few turns.
			b.settled += (now - b.settled).Truncate(terms.period)
		}
		b.boundary = b.settled + terms.period
	}
	b.debit(now)
}

func (b *bucket) debit(until time.Duration) {
	b.owed += (until - b.settled) * time.Duration(b.busy)
	b.balance -= b.owed.Milliseconds()
	b.owed %= time.Millisecond
	b.settled = until
}

// nextChange returns when the balance will differ, unless it is at rest.
func (b *bucket) nextChange(terms tokenTerms) (at time.Duration, changes bool) {
	if b.busy == 0 {
		return b.boundary, terms.refill(b.balance, 0) != b.balance
	}
	busy := time.Duration(b.busy)
	return min(b.boundary, b.settled+(time.Millisecond-b.owed+busy-1)/busy), true
}

// buckets lets a grant visit only the groups whose rank time has changed.
type buckets struct {
	changing heap[group] // lanes, by when their balance next changes
	idle     heap[group] // by when they are dropped
}

func (g *Gate) tokenTerms() tokenTerms { return tokenTerms{g.limits.tokenRate, g.config.TokenPeriod} }

func (g *Gate) settleTokens(gr *group) {
	if g.config.Policy == TokenBucket {
		gr.tokens.settle(g.now(), g.tokenTerms())
	}
}

func (g *Gate) trackTokens(gr *group) {
	g.settleTokens(gr)
	if at, changes := gr.tokens.nextChange(g.tokenTerms()); changes {
		g.buckets.changing.put(&gr.nextDebit, gr, rank{score: int64(at)})
	} else {
		g.buckets.changing.remove(&gr.nextDebit)
	}
}

func (g *Gate) refreshTokens() {
	for gr := g.due(g.buckets.changing); gr != nil; gr = g.due(g.buckets.changing) {
		g.regroup(gr)
	}
}

func (g *Gate) keepIdleGroup(gr *group) {
	if gr.idle.owner == nil {
		g.buckets.idle.put(&gr.idle, gr, rank{score: int64(g.now() + idlePeriods*g.config.TokenPeriod)})
	}
}

func (g *Gate) dropIdleGroups() {
	for gr := g.due(g.buckets.idle); gr != nil; gr = g.due(g.buckets.idle) {
		g.buckets.idle.remove(&gr.idle)
		delete(gr.pool.groups, gr.key)
	}
}

// due returns the first group of a heap of times, if its time has come.
func (g *Gate) due(byTime heap[group]) *group {
	if top := byTime.top(); top != nil && time.Duration(top.rank.score) <= g.now() {
		return top.owner
	}
	return nil
}
