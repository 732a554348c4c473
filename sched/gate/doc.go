// Package gate decides whose turn it is. It knows nothing of tables, so it can
// guard any work.
//
// A request waits in one place, holds nothing while it waits, and gets all that
// it needs in one step: a permit, a slot in its pool, a memory reservation and a
// share of the workers. Priorities are strict. Within one, a [Policy] chooses
// among groups, and each group is first come, first served.
//
// [Gate.Acquire] blocks and [Gate.Submit] does not. Both yield a [Ticket], which
// is also the account of the request's memory. A [Queue] is the same waiting
// room for workers that pull their work. With a [Topic], a pool's limits hold
// across many nodes.
//
// One mutex guards a gate, and no code of the user's runs under it. There is no
// dispatcher goroutine: whoever changes the state makes the grants that follow.
package gate
