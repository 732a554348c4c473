package intrusive

// A Rank is compared field by field. The least goes first.
type Rank struct {
	Tier, Score int64
	Order       uint64
}

// Before reports whether r goes ahead of other.
func (r Rank) Before(other Rank) bool {
	if r.Tier != other.Tier {
		return r.Tier < other.Tier
	}
	if r.Score != other.Score {
		return r.Score < other.Score
	}
	return r.Order < other.Order
}

// A Node is a value's place in one [Heap]. The zero value is in none.
type Node[T any] struct {
	rank  Rank
	index int
	owner *T
}

// Owner returns the node's value. It is nil for a nil node, and for one in no heap.
func (n *Node[T]) Owner() *T {
	if n == nil {
		return nil
	}
	return n.owner
}

// Rank returns the rank that the node was last given.
func (n *Node[T]) Rank() Rank { return n.rank }

// Earlier returns the node of lesser rank. Either may be nil.
func Earlier[T any](a, b *Node[T]) *Node[T] {
	if a == nil || b != nil && b.rank.Before(a.rank) {
		return b
	}
	return a
}

// A Heap yields the value of least rank. It is written out because
// container/heap's calls through an interface are most of the cost of a grant.
type Heap[T any] []*Node[T]

// Top returns the node of least rank, or nil.
func (h Heap[T]) Top() *Node[T] {
	if len(h) == 0 {
		return nil
	}
	return h[0]
}

// Due returns the top value if its score is at most now, and otherwise nil.
func (h Heap[T]) Due(now int64) *T {
	if len(h) == 0 || h[0].rank.Score > now {
		return nil
	}
	return h[0].owner
}

// Put adds owner, or moves it if it is there already.
func (h *Heap[T]) Put(at *Node[T], owner *T, r Rank) {
	if at.owner == nil {
		at.owner, at.index = owner, len(*h)
		*h = append(*h, at)
	}
	at.rank = r
	h.sift(at)
}

// Remove does nothing if at is in no heap.
func (h *Heap[T]) Remove(at *Node[T]) {
	if at.owner == nil {
		return
	}
	at.owner = nil
	end := len(*h) - 1
	last := (*h)[end]
	(*h)[end] = nil
	*h = (*h)[:end]
	if last != at {
		last.index = at.index
		h.sift(last)
	}
}

// sift moves at from its index to where its rank belongs.
func (h Heap[T]) sift(at *Node[T]) {
	hole := at.index
	fillFrom := func(i int) {
		h[hole] = h[i]
		h[hole].index, hole = hole, i
	}
	for hole > 0 && at.rank.Before(h[(hole-1)/2].rank) {
		fillFrom((hole - 1) / 2)
	}
	for child := 2*hole + 1; child < len(h); child = 2*hole + 1 {
		if child+1 < len(h) && h[child+1].rank.Before(h[child].rank) {
			child++
		}
		if !h[child].rank.Before(at.rank) {
			break
		}
		fillFrom(child)
	}
	h[hole], at.index = at, hole
}
