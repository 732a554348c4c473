package gate

// A rank is compared field by field. The least goes first.
type rank struct {
	tier, score int64
	order       uint64
}

func (r rank) before(other rank) bool {
	if r.tier != other.tier {
		return r.tier < other.tier
	}
	if r.score != other.score {
		return r.score < other.score
	}
	return r.order < other.order
}

// A place is a value's position in one heap. It lives inside the value.
type place[T any] struct {
	rank  rank
	index int
	owner *T // nil while in no heap
}

// A heap yields the value of least rank. It is written out because
// container/heap's calls through an interface are most of the cost of a grant.
type heap[T any] []*place[T]

// top returns nil if h is empty.
func (h heap[T]) top() *place[T] {
	if len(h) == 0 {
		return nil
	}
	return h[0]
}

// put adds owner, or moves it if it is there already.
func (h *heap[T]) put(at *place[T], owner *T, r rank) {
	if at.owner == nil {
		at.owner, at.index = owner, len(*h)
		*h = append(*h, at)
	}
	at.rank = r
	h.sift(at)
}

// remove does nothing if at is in no heap.
func (h *heap[T]) remove(at *place[T]) {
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
func (h heap[T]) sift(at *place[T]) {
	hole := at.index
	fillFrom := func(i int) {
		h[hole] = h[i]
		h[hole].index, hole = hole, i
	}
	for hole > 0 && at.rank.before(h[(hole-1)/2].rank) {
		fillFrom((hole - 1) / 2)
	}
	for child := 2*hole + 1; child < len(h); child = 2*hole + 1 {
		if child+1 < len(h) && h[child+1].rank.before(h[child].rank) {
			child++
		}
		if !h[child].rank.before(at.rank) {
			break
		}
		fillFrom(child)
	}
	h[hole], at.index = at, hole
}

// earlier returns the place of lesser rank. Either may be nil.
func earlier[T any](a, b *place[T]) *place[T] {
	if a == nil || b != nil && b.rank.before(a.rank) {
		return b
	}
	return a
}
