package arrowtable

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A span is the values of a union's member from one up to another.
type span struct{ from, to int }

// memberSpans returns, for each of a's members, the values that some of a's rows cover.
func memberSpans(a *array.DenseUnion, from, to int) []span {
	spans := make([]span, a.NumFields())
	for row := from; row < to; row++ {
		s, at := &spans[a.ChildID(row)], int(a.ValueOffset(row))
		if s.from == s.to {
			s.from = at
		}
		s.from, s.to = min(s.from, at), max(s.to, at+1)
	}
	return spans
}

func detachDenseUnion(a *array.DenseUnion) (arrow.Array, error) {
	spans := memberSpans(a, 0, a.Len())
	members := make([]arrow.Array, len(spans))
	for i, s := range spans {
		members[i] = array.NewSlice(a.Field(i), int64(s.from), int64(s.to))
	}
	defer releaseAll(members)
	offsets := make([]int32, a.Len())
	for row := range offsets {
		offsets[row] = a.ValueOffset(row) - int32(spans[a.ChildID(row)].from)
	}
	return withDetached(a, []*memory.Buffer{nil, typeCodesOf(a), memory.NewBufferBytes(arrow.GetBytes(offsets))}, members...)
}

// typeCodesOf returns a copy, since it outlives a.
func typeCodesOf(a array.Union) *memory.Buffer {
	return memory.NewBufferBytes(arrow.GetBytes(slices.Clone(a.RawTypeCodes()[:a.Len()])))
}
