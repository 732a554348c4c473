package modeltest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tablewire/tablewire/sched/gate"
)

// situations are those that some sequence must reach under the policy. Agreement means little without them.
func situations(policy gate.Policy) []string {
	all := []string{
		"stopped by a fence", "grant to a fence holder", "fence taken over", "kept out by stalled bytes",
		"shed", "displaced", "spare permit", "outgrown", "expired while waiting", "expired by new limits",
		"rejected by new limits", kindOf(gate.ErrWouldDeadlock), kindOf(gate.ErrStaleEpoch), kindOf(gate.ErrClosed),
		"two budgets", "too late on arrival", "too late at its turn", "minimum share served first",
		"gave way to a higher priority", "kept its permit without time slices", "borrowed permit", "borrowed permit returned",
		"waited for memory", "grew after waiting", "stopped by a growing request",
	}
	if policy == gate.BoundedFCFS || policy == gate.TokenBucket || policy == gate.BinaryWorkload {
		all = append(all, "group bound")
	}
	if policy == gate.TokenBucket || policy == gate.RoundRobin || policy == gate.Fair {
		all = append(all, "gave way to an equal", "resumed in turn", "displaced from the longest lane")
	}
	return all
}

// rareSituations need only be reached under one policy.
var rareSituations = []string{
	"waiter over budget", "pool freed", "spare permit returned", "gave way to a minimum share", "too many paused",
	"long work has its half", "wait for memory timed out", "shed for growth", "left headroom", "memory deadlock",
	"kept back for deadlines", "too many debtors", "passed a fence in its turn", "began on its group's long work's time",
}

func assertReached(t *testing.T, situations []string, reached ...map[string]int) {
	t.Helper()
	if *seeds < defaultSeeds {
		return
	}
	for _, situation := range situations {
		found := slices.ContainsFunc(reached, func(counts map[string]int) bool { return counts[situation] > 0 })
		assert.True(t, found, "no sequence reached: %s", situation)
	}
}
