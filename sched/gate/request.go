package gate

import "time"

// The names that the gate gives a meaning to.
const (
	// DefaultPool always exists, and takes the requests that name no pool.
	DefaultPool = "default"
	// SecondaryPool takes secondary requests under [BinaryWorkload].
	SecondaryPool = "secondary"
	// DefaultWorkload is charged for the requests that name no workload.
	DefaultWorkload = "default"
	// SecondaryWorkload is charged for secondary requests, beside their own workload.
	SecondaryWorkload = "defaultSecondary"
)

// A Request says what a piece of work needs. The zero value is Normal work in the default pool.
type Request struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Priority orders the request. The zero value is [Normal].
	Priority Priority
	// Callback marks work that a running request is waiting for. It needs only a
	// permit, may use the reserve, and must not block. A request made with a live
	// ticket's context is always a callback, at that ticket's priority.
	//
	// Such a request charges its bytes to that ticket. The gate cannot recognise work that
	// drops the context. No reserve is enough for callbacks that wait for callbacks, so an
	// Acquire from within one fails with [ErrWouldDeadlock] if it would have to wait.
	Callback bool
	// Secondary marks background work, for [BinaryWorkload] and [Workloads.SecondaryFraction].
	Secondary bool

	// Pool names the limits that admit the request.
	Pool string
	// Group is the unit of fairness, such as a table or a tenant.
	Group string
	// Workload names the budget to charge.
	Workload string
	// Label identifies the request in [Gate.Requests].
	Label string

	// MemoryEstimate is the bytes to reserve. Growth within it always succeeds.
	MemoryEstimate int64
	// MinMemory raises the reservation as far as the limits allow, and so never
	// causes a rejection. It is at least 16 KiB.
	MinMemory int64
	// Parts is how many subtasks could run at once. See [Ticket.FanOut].
	Parts int
	// Epoch, unless zero, refuses the request in any other epoch.
	Epoch uint64
	// Deadline, if set, lets a busy gate refuse the request when it could not finish in time.
	Deadline Deadline
}

// A Deadline says when work must be done, and how long it will take. A request
// that must wait, and then could not finish, gets [ErrOverloaded] with
// [CauseDeadline]. A context's deadline has no such effect, since it may cover only the wait.
type Deadline struct {
	_ [0]func() // not comparable, so that it can gain any field

	// At is when the work becomes useless. The zero time means no deadline.
	At time.Time
	// Typical is for how long such work usually holds a permit, and Worst is how
	// much time to leave it. Zero means not known. See [Ticket.BusyTime].
	Typical, Worst time.Duration
}
