package datatable_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/datatable"
)

// Offsets of header fields.
const (
	rowsField           = 4
	columnsField        = 8
	exceptionsField     = 12
	dictionaryField     = 20
	schemaField         = 28
	fixedField          = 36
	variableField       = 44
	variableLengthField = 48
)

func wordAt(wire []byte, offset int) int { return int(binary.BigEndian.Uint32(wire[offset:])) }

func withWord(wire []byte, offset, word int) []byte {
	wire = slices.Clone(wire)
	binary.BigEndian.PutUint32(wire[offset:], uint32(word))
	return wire
}

// intsWithNulls returns a table of one INT column, whose variable section is just its bitmap.
func intsWithNulls(t *testing.T, nulls []bool) []byte {
	b := newBuilder(t, datatable.Options{}, datatable.TypeInt)
	require.NoError(t, b.AppendColumns(datatable.Values(make([]int32, len(nulls))).WithNulls(nulls)))
	return finish(t, b)
}

func withBitmap(wire, bitmap []byte) []byte {
	start := wordAt(wire, variableField)
	wire = slices.Concat(wire[:start], bitmap, wire[start+wordAt(wire, variableLengthField):])
	return withWord(withWord(wire, variableLengthField, len(bitmap)), start-4, len(bitmap))
}

func TestNullBitmapsAgreeWithRoaring(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		rows := rapid.SampledFrom([]int{70, 9000, 1 << 16, 1<<16 + 1, 270_000}).Draw(r, "rows")
		nulls, theirs := make([]bool, rows), roaring.New()
		for range rapid.IntRange(1, 6).Draw(r, "spans") {
			first := int(rapid.Uint32().Draw(r, "first") * 7919 % uint32(rows))
			count := rapid.SampledFrom([]int{1, 64, 4096, 4097, rows}).Draw(r, "count")
			step := rapid.IntRange(1, 3).Draw(r, "step")
			for row := first; row < min(rows, first+count*step); row += step {
				nulls[row] = true
			}
		}
		for row, null := range nulls {
			if null {
				theirs.AddInt(row)
			}
		}

		wire := intsWithNulls(t, nulls)
		ours := roaring.New()
		require.NoError(r, ours.UnmarshalBinary(wire[wordAt(wire, variableField):][:wordAt(wire, variableLengthField)]))
		require.NoError(r, ours.Validate())
		require.True(r, theirs.Equals(ours))
		require.False(r, ours.HasRunCompression())

		if rapid.Bool().Draw(r, "runs") {
			theirs.RunOptimize()
		}
		bitmap, err := theirs.ToBytes()
		require.NoError(r, err)
		if !theirs.HasRunCompression() {
			require.Equal(r, wire, withBitmap(wire, bitmap))
		}
		table, err := decodeBytes(withBitmap(wire, bitmap))
		require.NoError(r, err)
		defer table.Release()
		for row, null := range nulls {
			if table.IsNull(row, 0) != null {
				r.Fatalf("row %d: want null %v", row, null)
			}
		}
	})
}

func TestBadNullBitmapsAreRefused(t *testing.T) {
	wire := intsWithNulls(t, slices.Repeat([]bool{true}, 10))
	for want, words := range map[string][]uint16{
		"not a Roaring bitmap":       {1, 0},
		"too many containers":        {12346, 0, 0, 1},
		"bytes are needed":           {12346, 0, 1, 0, 0, 5000, 16, 0},
		"container 1 is past":        {12346, 0, 1, 0, 1, 0, 16, 0, 0},
		"row 10 is past the table's": {12346, 0, 1, 0, 0, 0, 16, 0, 10},
		"row 2 is out of order":      {12346, 0, 1, 0, 0, 1, 16, 0, 3, 2},
	} {
		bitmap, err := binary.Append(nil, binary.LittleEndian, words)
		require.NoError(t, err)
		_, err = decodeBytes(withBitmap(wire, bitmap))
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "null bitmap of column 0")
	}
}
