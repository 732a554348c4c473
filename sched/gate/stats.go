package gate

import "time"

// Stats is a gate's state at one moment. Its counters run from the gate's start.
// A limit of -1 means none.
type Stats struct {
	Policy Policy
	Epoch  uint64
	Closed bool

	Permits PermitStats
	// Workers is nil unless these are a [Queue]'s.
	Workers *WorkerStats
	Memory  MemoryStats
	// Priorities runs from High to Low.
	Priorities []PriorityStats
	// Pools is sorted by name, and includes those heard of only from other nodes.
	Pools []PoolStats
	// Groups is how many groups are remembered.
	Groups int
	// ByGroup is sorted by name. The one with no name stands for all that are not
	// in [Limits.Groups]. For a [Gate], it is empty if there are none there.
	ByGroup []GroupStats
	// Workloads is sorted by name, and empty unless usage is collected. The one
	// with no name stands for all that have no budget.
	Workloads []WorkloadStats
	// Cluster is nil without a [Topic].
	Cluster *ClusterStats

	// Overloaded counts arrivals refused by a full queue, and Displaced the waiters that made room in one.
	Overloaded, Displaced uint64
	// TooLate counts requests refused because they could not have finished by their [Deadline].
	TooLate uint64
	// Rejected counts requests that could never run.
	Rejected uint64
	// Aborted counts requests refused by Close or an epoch, and waiters failed by those or by a spent budget.
	Aborted uint64
	// Cancelled counts requests whose context ended before they were granted.
	Cancelled uint64
	// OverBudget counts arrivals whose workload had spent its budget.
	OverBudget uint64
	// Outgrown counts charges refused by a memory limit, and Shed the stalled requests given up for a higher priority.
	Outgrown, Shed uint64
	SlowCallbacks  uint64
}

// PermitStats counts permits. In a [Queue], Limit is all the workers and Inbound the busy ones.
type PermitStats struct {
	Limit, CallbackReserve int
	// These are held now: Inbound under Limit, and Callback by callbacks.
	// Spare is 0 or 1: the permit, outside the limits, for a request that has waited long to resume.
	Inbound, Callback, Spare int
	// Resuming is how many requests have yielded and wait for a permit again.
	Resuming int
	// Lent is how many paused requests run outside the limits, because holders of permits seem to be blocked.
	Lent int
}

// WorkerStats counts the workers of a [Queue].
type WorkerStats struct {
	// General and Pinned are waiting in Receive. Busy hold an assignment.
	General, Pinned, Busy int
}

// GroupStats is one group's state, over all pools and priorities. Callbacks are not counted.
type GroupStats struct {
	Name   string
	Weight int
	// Waiting have not begun. Running have, and may be paused.
	Waiting, Running int
	// IdleWorkers are pinned to the group and waiting, in a [Queue].
	IdleWorkers int
	// Refused ended without a grant, unless they came to a closed gate, in another epoch or already cancelled.
	Granted, Refused uint64
	// BusyTime is summed over the goroutines that ran. WaitTime is the total that the granted requests waited.
	BusyTime, WaitTime time.Duration
}

// MemoryStats counts the node's bytes, as [Usage] does a pool's.
type MemoryStats struct {
	LimitBytes, EstimatedBytes, ActualBytes, InUseBytes int64
	// StalledBytes is the part of InUseBytes that is held for stalled readers.
	StalledBytes int64
	// Growing is how many running requests wait for more.
	Growing int
}

// PriorityStats counts the requests of one priority, callbacks included.
type PriorityStats struct {
	Priority Priority
	Waiting  int
	Granted  uint64
	// WaitTime is the total that the granted requests waited, and Waits is its distribution.
	WaitTime time.Duration
	Waits    []WaitBucket
}

// A WaitBucket counts the requests that were granted after waiting UpTo or less.
type WaitBucket struct {
	UpTo  time.Duration
	Count uint64
}

// PoolStats is one pool's state. Callbacks are not counted.
type PoolStats struct {
	Name string
	// Configured is false for a pool that this node's limits do not name.
	Configured            bool
	MaxRunning, MaxQueued int
	MaxMemory             int64
	// Local is this node's use. Cluster adds what was last heard from the others.
	Local, Cluster Usage
	PoolCounters
}

// PoolCounters counts what became of a pool's requests on this node. Queued is
// always Dequeued + TimedOut + Cancelled + Removed + those still waiting.
type PoolCounters struct {
	Arrived uint64
	// Admitted were granted, at once or after waiting. Completed have since been released.
	Admitted, Completed uint64
	// Rejected could never run, found a queue full, had no budget, or came too late.
	Rejected uint64

	Queued, Dequeued, TimedOut, Cancelled uint64
	// Removed were displaced, or failed by Close, an epoch, a budget, a deadline or new limits.
	Removed     uint64
	TimeInQueue time.Duration
}

// WorkloadStats is what one workload has used.
type WorkloadStats struct {
	Name   string
	Budget Budget
	// Window is the use in the current window, and Total that in all of them.
	Window, Total Budget
}

// ClusterStats is what this node knows of the others.
type ClusterStats struct {
	Node string
	// TopicAge is the time since the node was last in touch. From 5 s on, the counts are Stale.
	TopicAge time.Duration
	Stale    bool
	// Peers names the other nodes, in order. It has the idle ones too, if the [Topic] reports them.
	Peers []string
	// Entries are the other nodes' counts, by pool and then node.
	Entries []Entry
	// Malformed counts the entries that were skipped.
	Malformed uint64
}

// A State is how far a request has come.
type State string

// The states.
const (
	StateWaiting  State = "waiting"
	StateRunning  State = "running"
	StateYielded  State = "yielded"  // begun, and waiting for something other than the gate
	StateGrowing  State = "growing"  // begun, and waiting for memory
	StateResuming State = "resuming" // begun, and waiting for a permit
	StateSending  State = "sending"  // released, with bytes still charged
)

// RequestInfo describes one request.
type RequestInfo struct {
	Label, Pool, Group string
	Priority           Priority
	Callback           bool
	State              State
	// Reason says what it waits for, in StateWaiting, StateGrowing and StateResuming.
	Reason  Reason
	Stalled bool
	// Age is the time since it arrived. It is zero if Acquire granted it at once, which reads no clock.
	Age                         time.Duration
	EstimatedBytes, ActualBytes int64
	// Width is how many subtasks it may run at once.
	Width int
}
