// Package gate decides whose turn it is. It knows nothing of tables, so it can
// guard any work.
//
// [Gate.Acquire] blocks and [Gate.Submit] does not. Both yield a [Ticket], which
// is also the account of the request's memory. A [Queue] is the same waiting
// room for workers that pull their work. With a [Topic], a pool's limits hold
// across many nodes.
//
// # How it works
//
// A request waits in one place, holds nothing while it waits, and gets all that
// it needs in one step. Three questions are kept apart.
//
// Who is next? The highest priority, unless a lower one is owed its minimum
// share (guarantees.go). Within a priority, requests stand in lanes, one for
// each pool and group (room.go), and a [Policy] ranks the lanes (policy*.go).
//
// Is there room? Each pool has one list of constraints (constraint.go): a permit
// or worker, the worker limits, a slot, the node's share of the cluster, memory
// and budgets. Each answers "fits", "must wait" or "never", and can say why.
//
// May it go on? Running work gives up its permit when it yields (yield.go), when
// a check finds another request due (checkpoint.go), and while it waits for
// memory (growth.go). It resumes ahead of the waiters or in its group's turn
// (resumers.go), or outside the limits if others may be waiting for it (rescue.go).
//
// Start reading at arrive.go, dispatch.go and grant.go, which follow one request.
// The arithmetic that needs no lock is in the packages under internal.
//
// One mutex guards a gate, and no code of the user's runs under it. There is no
// dispatcher goroutine: whoever changes the state makes the grants that follow.
package gate
