package gate

// The names that the gate gives a meaning to.
const (
	// DefaultPool always exists, and takes the requests that name no pool.
	DefaultPool = "default"
	// SecondaryPool takes secondary requests under [BinaryWorkload].
	SecondaryPool = "secondary"
	// DefaultWorkload is charged for the requests that name no workload.
	DefaultWorkload = "default"
	// SecondaryWorkload is charged for secondary requests under [Workload].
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
	Callback bool
	// Secondary marks background work, for [BinaryWorkload] and [Workload].
	Secondary bool

	// Pool names the limits that admit the request.
	Pool string
	// Group is the unit of fairness within a pool, such as a table or a tenant.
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
}
