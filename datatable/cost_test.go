package datatable

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
)

func discard(block *databuffer.Buffer) error {
	block.Release()
	return nil
}

// A heavySource claims that each of its rows fills a block, and counts the rows weighed.
type heavySource struct {
	nullSource
	weighed int
}

func (s *heavySource) weigh(start, end int) int {
	s.weighed += end - start
	return (end - start) * DefaultBlockBytes
}

func TestHeavyRowsAreWeighedOnlyAFewTimes(t *testing.T) {
	const rows = 2000
	b := NewBuilder(t.Context(), Schema{{Type: TypeStringArray}}, Options{Emit: discard})
	defer b.Release()
	source := &heavySource{nullSource: rows}
	require.NoError(t, b.AppendColumns(Vector{source: source}))
	require.Equal(t, rows, b.Pending())
	require.Less(t, source.weighed, 5*rows)
}

// The index is cleared for each block, so small blocks must not inherit a large one for good.
func TestStringIndexShrinksWithTheBlocks(t *testing.T) {
	b := NewBuilder(t.Context(), Schema{{Type: TypeString}}, Options{Emit: discard, Canonical: true})
	defer b.Release()
	for _, rows := range []int{10_000, 1} {
		for i := range rows {
			b.String(strconv.Itoa(i))
			require.NoError(t, b.EndRow())
		}
		require.NoError(t, b.Flush())
	}
	b.String("")
	require.Equal(t, minIndexedStrings, cap(b.dictionary.index.strings))
}
