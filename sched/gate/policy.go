package gate

import (
	"fmt"
	"strings"
	"time"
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
	TokenBucket Policy = "tokenbucket"
	// BinaryWorkload is FCFS, except that secondary requests run at Low, in [SecondaryPool].
	BinaryWorkload Policy = "binary_workload"
	// Workload is FCFS with the budgets of [Workloads].
	Workload Policy = "workload"
	// RoundRobin grants one request of each group in turn.
	RoundRobin Policy = "round_robin"
)

// Policies returns every policy.
func Policies() []Policy {
	return []Policy{FCFS, BoundedFCFS, TokenBucket, BinaryWorkload, Workload, RoundRobin}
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

const maxSecondaryRunning = 5

// groupRules is what a policy asks of the groups of one pool. The zero value is nothing.
type groupRules struct {
	limited bool // by the worker limits
	// maxWaiting is where a group at its hard limit takes no more waiters.
	maxWaiting int
	expiry     time.Duration
}

func (p Policy) rulesFor(pool string) groupRules {
	switch {
	case p == BoundedFCFS || p == TokenBucket:
		return groupRules{true, 10, 30 * time.Second}
	case p.isSecondary(pool):
		return groupRules{true, 20, 40 * time.Second}
	default:
		return groupRules{}
	}
}

func (p Policy) isSecondary(pool string) bool { return p == BinaryWorkload && pool == SecondaryPool }

// rankOf orders the lanes of one priority: first those below the soft limit,
// then by fewest workers reserved, and within that as the policy says.
func (g *Gate) rankOf(gr *group) rank {
	r := rank{order: gr.waiters.first().arrival}
	if gr.pool.rules.limited && gr.reserved >= g.limits.workers.soft {
		r.tier = int64(gr.reserved)
	}
	switch g.config.Policy {
	case TokenBucket:
		r.score = -gr.tokens.balance
	case RoundRobin:
		r.order = gr.turn
	}
	return r
}

// widthFor returns how many subtasks e may run at once.
func (g *Gate) widthFor(e *entry) int {
	workers := &g.limits.workers
	if e.group == nil {
		return max(1, min(e.parts, workers.count))
	}
	return min(workers.hard-e.group.reserved, max(1, min(e.parts, workers.perRequest)))
}
