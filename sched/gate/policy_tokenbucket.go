package gate

import (
	"iter"
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
	"github.com/tablewire/tablewire/sched/gate/internal/tokens"
)

// idlePeriods is for how many periods an idle lane is remembered. If it were forgotten
// sooner, a group could clear its token debt by pausing briefly.
const idlePeriods = 10

// tokenBucket serves the lane with most tokens, under the worker limits.
type tokenBucket struct {
	fcfs
	clock *clock
	terms tokens.Terms
	// changing lets a grant visit only the lanes whose balance has changed. It is ordered by when that happens.
	changing intrusive.Heap[lane]
}

// A laneBucket is what tokenBucket keeps in each lane.
type laneBucket struct {
	tokens.Bucket
	nextChange intrusive.Node[lane]
}

func newTokenBucket(clock *clock, period time.Duration) *tokenBucket {
	return &tokenBucket{clock: clock, terms: tokens.Terms{Period: period}}
}

func (t *tokenBucket) rules(pool string) rules {
	r := boundedFCFS{}.rules(pool)
	r.takeTurns, r.linger = true, idlePeriods*t.terms.Period
	return r
}

func (t *tokenBucket) configure(next *limits, lanes iter.Seq[*lane]) {
	for l := range lanes {
		t.update(l) // at the old rate
	}
	t.terms.Rate = next.tokenRate
}

func (t *tokenBucket) update(l *lane) {
	if l.bucket == nil {
		l.bucket = &laneBucket{Bucket: tokens.Full(t.clock.now(), t.terms)}
	}
	b := l.bucket
	b.Settle(t.clock.now(), t.terms)
	b.Busy = int64(l.busy)
	if at, changes := b.NextChange(t.terms); changes && l.queued() {
		t.changing.Put(&b.nextChange, l, intrusive.Rank{Score: int64(at)})
	} else {
		t.changing.Remove(&b.nextChange)
	}
}

func (*tokenBucket) rank(l *lane) intrusive.Rank {
	rank := intrusive.Rank{Score: -l.bucket.Balance, Order: l.turn}
	if l.paused.count() == 0 {
		rank.Order = l.waiters.First().arrival
	}
	return rank
}

func (t *tokenBucket) refresh(r *waitQueue, _ int) {
	now := int64(t.clock.now())
	for l := t.changing.Due(now); l != nil; l = t.changing.Due(now) {
		r.reindex(l)
	}
}
