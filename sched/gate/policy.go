package gate

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/tablewire/tablewire/sched/gate/internal/intrusive"
)

// A Policy chooses among the groups that wait at one priority.
type Policy string

// The policies.
const (
	// FCFS serves requests in order of arrival.
	FCFS Policy = "fcfs"
	// BoundedFCFS is FCFS with each group under the [Workers] limits.
	BoundedFCFS Policy = "bounded_fcfs"
	// TokenBucket prefers the group that has lately been least busy, under the [Workers] limits.
	//
	// A group spends a token for each millisecond of each busy goroutine. Every
	// [Config.TokenPeriod], its balance becomes four parts fresh allowance and one part what
	// it had. Tokens only order the groups, so debt never blocks one. An idle group keeps its
	// debt for 10 periods.
	TokenBucket Policy = "tokenbucket"
	// BinaryWorkload is FCFS, except that secondary requests run at Low, in [SecondaryPool].
	//
	// They count as one group under the [Workers] limits, which may have 20 waiting, for up to
	// 40 s. At most 5 run at once, or fewer, to leave a permit for other work. They lose
	// their own group's name, so in a [Queue] its pinned workers do not get them.
	BinaryWorkload Policy = "binary_workload"
	// Workload is FCFS. Like every policy, it takes the budgets of [Workloads].
	Workload Policy = "workload"
	// RoundRobin grants one request of each group in turn.
	//
	// A new group joins at the back.
	RoundRobin Policy = "round_robin"
	// Fair shares the busy time among the groups that have work, by the weights in [Limits.Groups].
	//
	// A group has one share, whichever pools it uses. It saves up nothing while it is idle,
	// and at most 40 ms while it waits for its readers. Every name gets a share, so do not let
	// clients that you distrust choose theirs.
	Fair Policy = "fair"
)

// Policies returns every policy.
func Policies() []Policy {
	return []Policy{FCFS, BoundedFCFS, TokenBucket, BinaryWorkload, Workload, RoundRobin, Fair}
}

// ParsePolicy reads a policy's name, in any letter case.
func ParsePolicy(name string) (Policy, error) {
	var names []string
	for _, p := range Policies() {
		if strings.EqualFold(name, string(p)) {
			return p, nil
		}
		names = append(names, string(p))
	}
	return "", fmt.Errorf("unknown policy %.40q; use one of %s", name, strings.Join(names, ", "))
}

// A policy orders the lanes of one priority. Each has a file of its own, and
// embeds [fcfs] for the methods that it does not need.
type policy interface {
	// rules returns what the policy asks of the named pool. It needs no lock.
	rules(pool string) rules
	// configure is called when the limits change.
	configure(next *limits, lanes iter.Seq[*lane])
	// update is called after every change to a lane.
	update(l *lane)
	// rank places a lane that has work waiting. The least goes first.
	rank(l *lane) intrusive.Rank
	// serve notes that l's turn has come.
	serve(l *lane)
	// related returns the lanes whose rank changes with l's, if there are any.
	related(l *lane) []*lane
	// refresh updates the ranks that change as time passes, for the lanes of one priority.
	refresh(r *waitQueue, band int)
}

func newPolicy(config *Config, clock *clock) policy {
	if config.Off {
		return fcfs{}
	}
	switch config.Policy {
	case BoundedFCFS:
		return boundedFCFS{}
	case TokenBucket:
		return newTokenBucket(clock, config.TokenPeriod)
	case BinaryWorkload:
		return binaryWorkload{}
	case RoundRobin:
		return roundRobin{}
	case Fair:
		return &fair{clock: clock}
	default:
		return fcfs{}
	}
}

// rules are what a policy asks of one pool. The zero value is nothing.
type rules struct {
	// limited puts the pool's groups under the worker limits. A group at its hard limit may
	// then have maxWaiting waiters, and none waits longer than maxWait.
	limited    bool
	maxWaiting int
	maxWait    time.Duration
	// takeTurns makes it fair to groups: paused requests resume in the policy's
	// order, and a full queue displaces from the longest lane.
	takeTurns bool
	// linger is how long an idle lane is remembered.
	linger time.Duration
	// secondary gives it all secondary requests, at Low and as one group. Its limits are each node's own.
	secondary bool
}

// keepLanes reports whether a request stays in its lane once it has begun.
func (r *rules) keepLanes() bool { return r.limited || r.takeTurns }
