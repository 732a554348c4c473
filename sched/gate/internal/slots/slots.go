// Package slots divides a pool's slots among the nodes of a cluster. Every node works from
// the same published figures, so they agree without talking.
//
// [Share] says how many requests a node may run. [Allowance] says how many of the free
// slots it may fill before it next hears from the others.
package slots

import "iter"

// A Claim is what one node asks for.
type Claim struct {
	Node string
	// Demand is how many requests it would run if it could.
	Demand int64
	// Turn orders the nodes for the slots that do not divide evenly. The least goes first.
	Turn uint64
}

func (c Claim) aheadOf(other Claim) bool {
	return c.Turn < other.Turn || c.Turn == other.Turn && c.Node < other.Node
}

// Share returns self's part of the slots. The nodes that want any get one each
// if there are enough, the rest in proportion to demand, and the odd ones by turn.
func Share(self Claim, others iter.Seq[Claim], slots int) (share int, hasOddSlot bool) {
	nodes, demand := int64(1), self.Demand
	for c := range others {
		nodes += min(1, c.Demand)
		demand += c.Demand
	}
	total := int64(slots)
	if demand <= total {
		return int(total - demand + self.Demand), false
	}
	even := func(c Claim) int64 {
		if total < nodes || c.Demand == 0 {
			return 0
		}
		return 1 + (total-nodes)*(c.Demand-1)/(demand-nodes)
	}

	odd, ahead := total-even(self), int64(0)
	for c := range others {
		odd -= even(c)
		if even(c) < c.Demand && c.aheadOf(self) {
			ahead++
		}
	}
	if ahead < odd && even(self) < self.Demand {
		return int(even(self)) + 1, true
	}
	return int(even(self)), false
}

// Allowance returns a node's part of the free slots, in proportion to its waiters.
func Allowance(localQueued, clusterQueued, free int) int {
	if free <= 0 || localQueued == 0 {
		return 0
	}
	return min(localQueued, max(1, int(int64(localQueued)*int64(free)/int64(clusterQueued))))
}
