package intrusive

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type item struct {
	link Link[item]
	node Node[item]
	rank Rank
}

func TestListAgreesWithASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var items [6]item
		var list List[item]
		var want []*item
		for range 50 {
			it := &items[rapid.IntRange(0, len(items)-1).Draw(t, "item")]
			at := slices.Index(want, it)
			require.Equal(t, at >= 0, it.link.Listed())
			if rapid.Bool().Draw(t, "push") {
				list.Push(&it.link, it)
				if at < 0 {
					want = append(want, it)
				}
			} else {
				list.Remove(&it.link)
				want = slices.DeleteFunc(want, func(other *item) bool { return other == it })
			}
			require.True(t, slices.Equal(want, slices.Collect(list.All())))
			require.Equal(t, len(want), list.Len())
			if len(want) > 0 {
				require.Same(t, want[0], list.First())
				require.Same(t, want[len(want)-1], list.Last())
			}
		}
		for it := range list.All() {
			list.Remove(&it.link)
		}
		require.Nil(t, list.First())
		require.Nil(t, list.Last())
	})
}

func TestHeapYieldsTheLeastRank(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var items [12]item
		var heap Heap[item]
		var members []*item
		for step := range uint64(80) {
			it := &items[rapid.IntRange(0, len(items)-1).Draw(t, "item")]
			members = slices.DeleteFunc(members, func(other *item) bool { return other == it })
			if rapid.IntRange(0, 2).Draw(t, "remove") == 0 {
				heap.Remove(&it.node)
				require.Nil(t, it.node.Owner())
			} else {
				it.rank = Rank{rapid.Int64Range(0, 1).Draw(t, "tier"), rapid.Int64Range(-3, 3).Draw(t, "score"), step}
				heap.Put(&it.node, it, it.rank)
				members = append(members, it)
			}
			if len(members) == 0 {
				require.Nil(t, heap.Top().Owner())
				continue
			}
			least := slices.MinFunc(members, func(a, b *item) int {
				return cmp.Or(cmp.Compare(a.rank.Tier, b.rank.Tier), cmp.Compare(a.rank.Score, b.rank.Score), cmp.Compare(a.rank.Order, b.rank.Order))
			})
			require.Same(t, least, heap.Top().Owner())
			require.Same(t, least, heap.Due(least.rank.Score))
			require.Nil(t, heap.Due(least.rank.Score-1))
		}
	})
}
