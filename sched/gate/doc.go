// Package gate is admission control: it decides which request runs next, and
// makes the others wait or refuses them. It knows nothing of tables, so it can
// guard any work.
//
// [Gate.Acquire] blocks until a request may run, and [Gate.Submit] runs a
// function when it may. Both give a [Ticket], to which the request charges its
// memory, and which is released when it ends. A [Queue] applies the same rules
// to workers that pull their work. With a [Topic], a pool's limits hold across
// many nodes. [Limits] lists all that can be set.
//
// # Terms
//
//   - A permit is the right to compute. There is about one for each core, and a
//     request gives its own up while it waits for something else.
//   - A pool is a named set of limits. A request holds one of its pool's slots
//     from its grant to its end, even while it has no permit.
//   - A group is the unit of fairness, such as a tenant.
//   - A workload is a name that a budget of time and bytes is charged to.
//   - A callback is a request that a running request is waiting for.
//   - A request is stalled when its client has stopped reading. It may be shed,
//     which ends it, if a higher priority needs its slot or its memory.
//
// The source uses four more. A waiter is a request that has not begun. A band is
// a priority as an array index, with High at 0. A lane is the line of waiters of
// one pool, priority and group. A fence is a waiter that memory is being kept
// for, which later requests may not pass.
//
// # How it works
//
// A request waits in one place, holds nothing while it waits, and gets all that
// it needs in one step. Separate queues would fail in either order. With memory and
// slots first, a Low request at the head would hide High ones from the permits. With
// permits first, requests that wait for memory would hold them all.
//
// Three questions are kept apart.
//
// Who is next? The highest priority, unless a lower one is owed its minimum
// share (guarantees.go). Within a priority, requests stand in lanes
// (waitqueue.go), and a [Policy] ranks the lanes (policy*.go).
//
// Is there room? Each pool has one list of constraints (constraint.go): a permit
// or worker, the worker limits, a slot, the node's share of the cluster, memory
// and budgets. Each answers "fits", "must wait" or "never", and can say why.
//
// May it go on? Running work gives up its permit when it yields (yield.go), when
// a checkpoint finds another request due (checkpoint.go), and while it waits for
// memory (growth.go). It resumes ahead of the waiters or in its group's turn
// (resumers.go), or outside the limits if others may be waiting for it (rescue.go).
//
// One mutex guards a gate, and no code of the user's runs under it. Unexported
// methods expect it to be held, unless they take it themselves. There is no
// dispatcher goroutine: whoever changes the state makes the grants that follow.
//
// Start reading at arrive.go, dispatch.go and grant.go, which follow one request.
// The arithmetic that needs no lock is in the packages under internal.
package gate
