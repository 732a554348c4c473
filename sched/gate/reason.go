package gate

import "fmt"

// A Cause is the stable code of a [Reason].
type Cause string

// Why a request waits. The two memory causes also stop one that grows.
const (
	CausePermits     Cause = "permits"      // every permit that it could use is held
	CauseNoWorker    Cause = "no_worker"    // no worker of a [Queue] is free for its group
	CausePoolRunning Cause = "pool_running" // its pool is at MaxRunning
	CauseNodeShare   Cause = "node_share"   // other nodes have waiters, and this one has had its part of the pool
	CausePoolMemory  Cause = "pool_memory"
	CauseNodeMemory  Cause = "node_memory"
	CauseFence       Cause = "fence"         // memory is draining towards another request
	CauseGroupLimit  Cause = "group_workers" // its group has reserved all the workers that it may
	CauseHeadroom    Cause = "headroom"      // it has begun, and memory is kept for an older request that is growing
	CausePaused      Cause = "paused"        // too many that have begun are paused, or they would miss their deadlines
	CauseTurn        Cause = "turn"          // an earlier request of its group is waiting
)

// Why a request is refused or stopped.
const (
	CauseClosed         Cause = "closed"
	CauseEpoch          Cause = "epoch"
	CauseBadPriority    Cause = "bad_priority"
	CauseUnknownPool    Cause = "unknown_pool"
	CausePoolDisabled   Cause = "pool_disabled"
	CauseRequestMemory  Cause = "request_memory" // it passed its pool's MaxRequestMemory
	CauseGroupQueue     Cause = "group_queue"
	CausePoolQueue      Cause = "pool_queue"
	CauseNodeQueue      Cause = "node_queue"
	CauseDisplaced      Cause = "displaced"       // a higher priority, or a group with fewer waiting, took its place in a full queue
	CauseShed           Cause = "shed"            // it was stalled, and a higher priority needed what it held
	CauseDeadline       Cause = "deadline"        // it could not have finished in time
	CauseMemoryDeadlock Cause = "memory_deadlock" // running requests all waited for memory, and it was the youngest
	CauseBusyTime       Cause = "workload_busy_time"
	CauseBytes          Cause = "workload_bytes"
	CauseOwnTicket      Cause = "own_ticket" // Wait was called by work that it waits for
)

// A Reason says why a request waits or failed.
type Reason struct {
	Cause Cause
	// Name is the pool, group or workload whose limit it is. It is empty for the node.
	Name string
	// Used, Wanted and Limit are in the limit's own unit: requests, bytes or
	// milliseconds. A memory limit is the share that the request's priority may use.
	Used, Wanted, Limit int64
	// Stale is set if Used includes other nodes' counts, and those are out of date.
	Stale bool
}

// String returns a sentence for people. Programs should read Cause.
func (r Reason) String() string {
	if r.Stale {
		return r.sentence() + "; the other nodes' counts are stale"
	}
	return r.sentence()
}

func (r Reason) sentence() string {
	name := fmt.Sprintf("%.64q", r.Name) // clients choose names
	switch r.Cause {
	case CausePermits:
		return fmt.Sprintf("%d of %d permits are held", r.Used, r.Limit)
	case CauseNoWorker:
		return "no worker is free for group " + name
	case CausePoolRunning:
		return fmt.Sprintf("pool %s has %d running, limit %d", name, r.Used, r.Limit)
	case CauseNodeShare:
		return fmt.Sprintf("other nodes wait for pool %s too; this one has %d running, share %d", name, r.Used, r.Limit)
	case CausePoolMemory:
		return fmt.Sprintf("pool %s has %d bytes in use and %d more wanted, limit %d", name, r.Used, r.Wanted, r.Limit)
	case CauseNodeMemory:
		return fmt.Sprintf("the node has %d bytes in use and %d more wanted, limit %d", r.Used, r.Wanted, r.Limit)
	case CauseFence:
		return fmt.Sprintf("memory is being kept for a request of %d bytes", r.Wanted)
	case CauseGroupLimit:
		return fmt.Sprintf("group %s has %d workers reserved, limit %d", name, r.Used, r.Limit)
	case CauseHeadroom:
		return "memory is being kept for an older request that is growing"
	case CausePaused:
		if r.Limit == 0 {
			return "requests that have begun must finish first, or they would miss their deadlines"
		}
		return fmt.Sprintf("%d requests that have begun are paused; the limit is %d, and less for a group that has some of them", r.Used, r.Limit)
	case CauseTurn:
		return "an earlier request of group " + name + " is waiting"
	case CauseClosed:
		return "the gate is closed"
	case CauseEpoch:
		return fmt.Sprintf("the request is of epoch %d, and this is epoch %d", r.Wanted, r.Limit)
	case CauseBadPriority:
		return fmt.Sprintf("there is no priority %d", r.Wanted)
	case CauseUnknownPool:
		return "there is no pool " + name
	case CausePoolDisabled:
		return "pool " + name + " is disabled"
	case CauseRequestMemory:
		return fmt.Sprintf("the request has %d bytes and wants %d more; pool %s allows each %d", r.Used, r.Wanted, name, r.Limit)
	case CauseGroupQueue:
		return fmt.Sprintf("group %s has %d waiting, limit %d", name, r.Used, r.Limit)
	case CausePoolQueue:
		return fmt.Sprintf("pool %s has %d waiting, limit %d", name, r.Used, r.Limit)
	case CauseNodeQueue:
		return fmt.Sprintf("the node has %d waiting, limit %d", r.Used, r.Limit)
	case CauseDisplaced:
		if r.Used > 0 {
			return fmt.Sprintf("another group took its place in a full queue of %d, where group %s had %d", r.Limit, name, r.Used)
		}
		return fmt.Sprintf("a higher priority took its place in a full queue of %d", r.Limit)
	case CauseShed:
		return fmt.Sprintf("its reader stalled with %d bytes held, and a higher priority needed room", r.Used)
	case CauseDeadline:
		return fmt.Sprintf("it would need about %d ms on this busy server, and has %d ms left", r.Wanted, r.Limit)
	case CauseMemoryDeadlock:
		return fmt.Sprintf("running requests hold %d of %d bytes and wait for more; this one is the youngest of the lowest priority", r.Used, r.Limit)
	case CauseBusyTime:
		return fmt.Sprintf("workload %s has been busy for %d ms in this window, budget %d", name, r.Used, r.Limit)
	case CauseBytes:
		return fmt.Sprintf("workload %s has taken %d bytes in this window, budget %d", name, r.Used, r.Limit)
	case CauseOwnTicket:
		return "Wait was called with the context of work that it waits for"
	default:
		return string(r.Cause)
	}
}
