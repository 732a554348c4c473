package gate

import "time"

// Config configures a [Gate] or a [Queue]. The zero value works.
type Config struct {
	// Limits can be changed later, with [Gate.SetLimits].
	Limits Limits
	// Policy chooses among the groups of one priority. Empty means [FCFS].
	Policy Policy
	// TokenPeriod is how often [TokenBucket] refills a group, in whole
	// milliseconds. Zero means 100 ms.
	TokenPeriod time.Duration
	// Off grants every request at once, whatever the limits and the policy.
	// Statistics and shutdown still work.
	Off bool

	// SlowCallback is how long a callback may hold a permit before it is counted
	// as slow. Zero means 1 s.
	SlowCallback time.Duration
	// OnSlowCallback, if set, is told of each slow callback.
	OnSlowCallback func(RequestInfo)

	// Topic, if set, shares the pools' counts with other nodes. The gate then
	// keeps a goroutine until it is closed and its work has ended.
	Topic Topic
	// Node is this node's name on the Topic, which no other live node may have.
	Node string
	// Heartbeat is the time between exchanges with the Topic. Zero means 100 ms.
	//
	// News takes up to two heartbeats, plus the topic's own delay, to reach another node. A
	// longer one lowers the load on the topic in proportion, and lets the cluster pass its
	// limits by more.
	Heartbeat time.Duration
}

// Limits are what a gate enforces. The zero value gives the defaults.
type Limits struct {
	// Permits is how many requests run at once, callbacks aside. Zero means GOMAXPROCS.
	Permits int
	// CallbackReserve is how many more permits there are for callbacks alone.
	// Nil means 5% of Permits, and at least 2.
	CallbackReserve *int
	// MaxWaiters is how many requests may wait on this node. Zero means 10,000.
	MaxWaiters int
	// Memory is the bytes that all requests together may reserve or hold. Zero
	// means half of GOMEMLIMIT if that is set, else 4 GiB. Negative means no limit.
	Memory int64
	// Pools are the pools that requests may name. [DefaultPool] always exists.
	Pools map[string]Pool

	// TimeSlices has running work give way, at each [Checkpoint], to requests that
	// are due. Nil means yes if Permits is zero or the policy is [Fair]. Without
	// it a request keeps its permit until it ends or yields.
	//
	// With it, more than Permits requests may run. If one that holds a permit reaches no
	// checkpoint for 4 to 8 ms, the one that was paused last runs too, in case it holds a
	// lock. After about 35 ms, all that are paused take turns. A request that sleeps while it
	// holds a permit has the same effect.
	TimeSlices *bool
	// MaxPaused is how many requests of one priority may be paused to let others of that
	// priority run. It matters because each may hold a database connection. Past the limit,
	// paused requests resume before new ones begin. One group may use half of it. Zero means
	// 64, or 4 for each permit if that is more.
	//
	// A higher priority still gets in past the limit, so up to Permits more can be paused.
	MaxPaused int
	// Groups names the groups that have a weight or statistics of their own.
	Groups map[string]GroupLimits
	// MinShare guarantees [Normal] or [Low] a part of the busy time, from 0 to 1,
	// while it has work. Without it priorities are strict.
	//
	// A priority cannot save its part up while it is idle. Like weights, these divide time and
	// not memory.
	MinShare map[Priority]float64

	// Workers limits how widely requests and groups fan out.
	Workers Workers
	// TokenRate is each group's tokens per millisecond under [TokenBucket]. A
	// busy goroutine spends one. Zero means Permits plus the number of workers.
	TokenRate int
	// Workloads holds the budgets, which work under any policy.
	Workloads Workloads
}

// GroupLimits configures one group.
type GroupLimits struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Weight is its part of the busy time under [Fair], relative to the other
	// groups that have work. It is at most 10,000. Zero means 1, as for a group that is not named.
	Weight int
}

// A Pool limits the requests that name it. With a [Topic], MaxRunning,
// MaxMemory and MaxQueued count the requests of every node.
type Pool struct {
	_ [0]func() // not comparable, so that it can gain any field

	// MaxRunning is how many requests may have begun and not ended, paused
	// streams included. Nil or negative means no limit. Zero disables the pool.
	MaxRunning *int
	// MaxMemory is the bytes that its requests may reserve or hold. Nil or
	// negative means no limit. Zero disables the pool.
	MaxMemory *int64
	// MaxQueued is how many requests may wait. Nil means 200. Zero or less means none.
	MaxQueued *int
	// QueueTimeout is how long one may wait to begin, or for memory to grow
	// into. Nil means 60 s. Zero or less expires at once.
	//
	// A wait ends sooner if the request's context does, or if the [Workers] limits allow less.
	QueueTimeout *time.Duration

	// MinRequestMemory is the fewest bytes reserved for a request. Zero adds no minimum.
	MinRequestMemory int64
	// MaxRequestMemory is the most bytes that one may reserve or hold. Zero adds no maximum.
	MaxRequestMemory int64
}

// Workers limits the subtasks that a group may reserve, under [BoundedFCFS] and
// [TokenBucket] and for secondary work. A percentage outside 1 to 100 means its default.
//
// A request reserves a worker for each of its Parts, and each priority has its own count. A
// group at HardPercent may have 10 requests waiting, and more get [ErrOverloaded]. Under
// these limits no request waits longer than 30 s. [BinaryWorkload] has other figures for
// secondary work.
type Workers struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Count is what the percentages are taken of, and under any policy the
	// widest that one request fans out. Zero means twice Permits or, in a
	// [Queue] with no Permits, twice its workers.
	Count int
	// SoftPercent is how much a group may reserve before groups that have reserved less are
	// served first. The default is 30.
	SoftPercent int
	// HardPercent is how much a group may reserve before its next request must wait, even on
	// an idle node. The default is 45.
	HardPercent int
	// RequestPercent is the most for one request. The default is 20.
	RequestPercent int
	// Unlimited turns the percentages off, which suits small machines.
	Unlimited bool
}

// Workloads configures budgets.
type Workloads struct {
	// Collect measures what each workload uses.
	Collect bool
	// Enforce refuses and cancels the requests of a workload that has spent its budget. It needs Collect.
	Enforce bool
	// Window is how often budgets are restored. Zero means 60 s.
	//
	// What a workload did not use is not carried over.
	Window time.Duration
	// Budgets are the allowances per window. A workload that has none is not
	// limited. Adding or changing one refills it. An added one applies to later arrivals.
	Budgets map[string]Budget
	// SecondaryFraction, from 0 to 1, is the part of all cores' time that
	// secondary requests may be busy for. Zero means no budget. They are
	// charged to their own workloads as well.
	SecondaryFraction float64
}

// A Budget is a workload's allowance per window. A zero field means no limit.
type Budget struct {
	// BusyTime is wall time, summed over the requests that hold a permit and their
	// subtasks. It is not CPU time: a request that sleeps without yielding is busy.
	BusyTime time.Duration
	// Bytes is all that is charged to the requests' tickets. A refund does not give it back.
	Bytes int64
}
