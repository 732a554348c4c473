package gate

// A Topic carries the pools' counts between nodes. Each node decides alone, on
// its own exact counts and the last that it heard of the others, so a pool's
// limits are soft. [Hub] is a Topic in memory.
//
// A node may always queue one request, even if the others have filled the pool's MaxQueued.
// With so short a queue it runs less than its equal part. Waiters that a node could not
// run, for lack of a permit, memory or a worker, earn it no slots, but do count towards
// MaxQueued.
type Topic interface {
	// Exchange takes this node's entries that have changed, and returns what has
	// been heard since the last call. A gate calls it once per heartbeat, so it
	// must not wait for the network. The last call deletes the node's entries.
	// A topic that has lost any of them must later return a Snapshot.
	Exchange(changed []Entry) Update
}

// An Update is what a node has heard.
type Update struct {
	// InTouch is set if the node would have heard of any change, even though there may be none.
	InTouch bool
	// Snapshot is set if Entries replace all that was known. The gate then publishes all of its own again.
	Snapshot bool
	Entries  []Entry
	// Nodes, unless nil, names every live node from now on. An idle node has no
	// entries, so this is the only way to hear of it.
	Nodes []string
}

// A Key names an [Entry].
type Key struct{ Pool, Node string }

// An Entry is one node's counts for one pool. They are totals, not differences.
type Entry struct {
	Key
	// Incarnation grows when a node restarts, and Sequence with each change
	// within one. An entry that is not later than the last one heard is ignored.
	Incarnation, Sequence uint64
	// Deleted removes the entry of this version or an earlier one.
	Deleted bool
	Usage
	// Turn orders the nodes for the slots that do not divide evenly. The least goes first.
	Turn uint64
	// Blocked is how many of Queued could not run even if the pool had room, as
	// when their node lacks permits. They earn it no share of the pool.
	Blocked int
}

// Usage is what a pool holds.
type Usage struct {
	Running, Queued int
	// EstimatedBytes is what running requests have reserved, and ActualBytes is
	// what is charged, to finished ones too. InUseBytes, which limits apply to,
	// sums the greater of the two for each request.
	EstimatedBytes, ActualBytes, InUseBytes int64
}

// plus saturates, so that no entry can make a total wrap round.
func (u Usage) plus(other Usage) Usage {
	const mostRequests = noCountLimit - 1
	return Usage{
		min(u.Running+other.Running, mostRequests),
		min(u.Queued+other.Queued, mostRequests),
		min(u.EstimatedBytes+other.EstimatedBytes, noByteLimit),
		min(u.ActualBytes+other.ActualBytes, noByteLimit),
		min(u.InUseBytes+other.InUseBytes, noByteLimit),
	}
}

func (e Entry) wellFormed() bool {
	return e.Pool != "" && e.Node != "" &&
		0 <= e.Blocked && e.Blocked <= e.Queued && e.Running >= 0 && max(e.Running, e.Queued) < noCountLimit &&
		min(e.EstimatedBytes, e.ActualBytes, e.InUseBytes) >= 0 && max(e.EstimatedBytes, e.ActualBytes, e.InUseBytes) <= noByteLimit
}

func (e Entry) supersedes(known Entry) bool {
	if e.Incarnation != known.Incarnation {
		return e.Incarnation > known.Incarnation
	}
	return e.Sequence > known.Sequence || e.Sequence == known.Sequence && e.Deleted
}
