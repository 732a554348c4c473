package datatable_test

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/columnar"
)

// A pair is a row of an INT and a LONG. A null is -1.
type pair struct{ narrow, wide int64 }

var pairSchema = datatable.Schema{{Name: "narrow", Type: datatable.TypeInt}, {Name: "wide", Type: datatable.TypeLong}}

const pairBlockRows = 4096

// A pairStream reads back what a builder gives it, as tables or as blocks.
type pairStream struct {
	t              require.TestingT
	budget         databuffer.Budget
	rows           []pair
	tables, blocks int
	answer         func(*columnar.Block) (bool, error) // nil takes every block
}

func (s *pairStream) builder(maxBytes int64) *datatable.Builder {
	ctx := columnar.WithOffer(databuffer.WithAccount(context.Background(), &s.budget), 12*pairBlockRows, s.offer)
	return datatable.NewBuilder(ctx, pairSchema, datatable.Options{Emit: s.emit, BlockBytes: 12*pairBlockRows + 100, MaxBytes: maxBytes})
}

func (s *pairStream) emit(buf *databuffer.Buffer) error {
	defer buf.Release()
	table, err := datatable.Decode(buf)
	require.NoError(s.t, err)
	defer table.Release()
	narrow, _ := datatable.Read[int32](table, 0)
	wide, _ := datatable.Read[int64](table, 1)
	for row := range table.Rows() {
		s.rows = append(s.rows, pair{unlessNull(int64(narrow.At(row)), narrow.IsNull(row)), unlessNull(wide.At(row), wide.IsNull(row))})
	}
	s.tables++
	return nil
}

func unlessNull(v int64, null bool) int64 {
	if null {
		return -1
	}
	return v
}

func (s *pairStream) offer(block *columnar.Block) (bool, error) {
	if s.answer != nil {
		return s.answer(block)
	}
	if block.Rows == 0 {
		return true, nil
	}
	narrow, wide := block.Columns[0].Values.Bytes(), block.Columns[1].Values.Bytes()
	require.Len(s.t, narrow, 4*block.Rows)
	require.Len(s.t, wide, 8*block.Rows)
	var nulls [2]int
	null := func(column, row int) bool {
		bits := block.Columns[column].Validity
		if bits == nil || bits[row/8]&(1<<(row%8)) != 0 {
			return false
		}
		nulls[column]++
		return true
	}
	for row := range block.Rows {
		s.rows = append(s.rows, pair{
			unlessNull(int64(binary.NativeEndian.Uint32(narrow[4*row:])), null(0, row)),
			unlessNull(int64(binary.NativeEndian.Uint64(wide[8*row:])), null(1, row)),
		})
	}
	assert.Equal(s.t, nulls, [2]int{block.Columns[0].Nulls, block.Columns[1].Nulls})
	s.blocks++
	return true, nil
}

func (s *pairStream) finish(b *datatable.Builder) {
	last, err := b.Finish()
	require.NoError(s.t, err)
	require.NoError(s.t, s.emit(last))
	assert.Zero(s.t, s.budget.InUse())
}

// pairs returns n rows from first on. With a gap, every so many cells of a column are null.
func pairs(first, n, narrowGap, wideGap int) (rows []pair) {
	for i := first; i < first+n; i++ {
		rows = append(rows, pair{unlessNull(int64(i), narrowGap > 0 && i%narrowGap == 0), unlessNull(int64(i)<<33|1, wideGap > 0 && i%wideGap == 0)})
	}
	return rows
}

func setPairs(b *datatable.Builder, rows []pair) (err error) {
	for _, p := range rows {
		if p.narrow < 0 {
			b.Null()
		} else {
			b.Int(int32(p.narrow))
		}
		if p.wide < 0 {
			b.Null()
		} else {
			b.Long(p.wide)
		}
		err = b.EndRow()
	}
	return err
}

func appendPairs(b *datatable.Builder, rows []pair) error {
	var narrow []int32
	var wide []int64
	var nulls [2][]bool
	for _, p := range rows {
		narrow, wide = append(narrow, int32(p.narrow)), append(wide, p.wide)
		nulls[0], nulls[1] = append(nulls[0], p.narrow < 0), append(nulls[1], p.wide < 0)
	}
	if !slices.Contains(nulls[1], true) {
		nulls[1] = nil
	}
	return b.AppendColumns(datatable.Values(narrow).WithNulls(nulls[0]), datatable.Values(wide).WithNulls(nulls[1]))
}

func TestBlocksHoldTheRowsThatTablesWould(t *testing.T) {
	databuffertest.CheckLeaks(t)
	rapid.Check(t, func(t *rapid.T) {
		s := &pairStream{t: t}
		b, want := s.builder(0), pairs(0, 2*pairBlockRows, 0, 0)
		require.NoError(t, setPairs(b, want))
		for range rapid.IntRange(0, 6).Draw(t, "runs") {
			count, gap := rapid.SampledFrom([]int{1, 63, 127, 129, pairBlockRows - 1, pairBlockRows}), rapid.SampledFrom([]int{0, 1, 3, 5000})
			rows := pairs(len(want), count.Draw(t, "rows"), gap.Draw(t, "narrow gap"), gap.Draw(t, "wide gap"))
			want = append(want, rows...)
			require.NoError(t, rapid.SampledFrom([]func(*datatable.Builder, []pair) error{setPairs, appendPairs}).Draw(t, "way")(b, rows))
			if rapid.Bool().Draw(t, "flush") {
				require.NoError(t, b.Flush())
				require.Len(t, s.rows, len(want))
			}
		}
		assert.Equal(t, 1, s.tables)
		s.finish(b)
		assert.True(t, slices.Equal(want, s.rows))
		assert.Positive(t, s.blocks)
	})
}

func TestBlocksAreOfferedOnceAndOnlyToALongStream(t *testing.T) {
	offers := 0
	s := &pairStream{t: t, answer: func(*columnar.Block) (bool, error) {
		offers++
		return false, nil
	}}
	b, want := s.builder(0), pairs(0, 5*pairBlockRows, 0, 7)
	require.NoError(t, errors.Join(setPairs(b, want[:10]), b.Flush()))
	assert.Zero(t, offers)
	require.NoError(t, setPairs(b, want[10:]))
	s.finish(b)
	assert.Equal(t, 1, offers)
	assert.True(t, slices.Equal(want, s.rows))
}

func TestANarrowerTypeEndsTheBlocks(t *testing.T) {
	s := &pairStream{t: t}
	b, want := s.builder(0), pairs(0, 3*pairBlockRows, 0, 0)
	require.NoError(t, setPairs(b, want))
	require.NoError(t, b.Combine(datatable.Schema{datatable.Logical{Kind: datatable.KindInt8}.Column("narrow"), pairSchema[1]}))
	assert.True(t, slices.Equal(want, s.rows))
	assert.ErrorContains(t, errors.Join(setPairs(b, pairs(128, 1, 0, 0)), b.Flush()), "row 12288")
	b.Release()
	assert.Zero(t, s.budget.InUse())
}

func TestABuilderOfBlocksFailsWithoutALeak(t *testing.T) {
	databuffertest.CheckLeaks(t)
	gone := errors.New("the client has gone")
	for want, c := range map[string]struct {
		maxBytes int64
		spoil    func(*pairStream, *datatable.Builder)
	}{
		"limit of 150000": {150_000, func(*pairStream, *datatable.Builder) {}},
		"want INT":        {0, func(_ *pairStream, b *datatable.Builder) { b.Long(1) }},
		"abandoned":       {0, func(_ *pairStream, b *datatable.Builder) { b.Abandon(errors.New("abandoned")) }},
		gone.Error(): {0, func(s *pairStream, _ *datatable.Builder) {
			s.answer = func(*columnar.Block) (bool, error) { return true, gone }
		}},
		"refused them": {0, func(s *pairStream, _ *datatable.Builder) {
			s.answer = func(*columnar.Block) (bool, error) { return false, nil }
		}},
	} {
		s := &pairStream{t: t}
		b := s.builder(c.maxBytes)
		require.NoError(t, setPairs(b, pairs(0, 2*pairBlockRows+1000, 0, 0)))
		require.Positive(t, s.budget.InUse(), "the columns are charged")
		c.spoil(s, b)
		assert.ErrorContains(t, setPairs(b, pairs(0, 2*pairBlockRows, 3, 0)), want)
		b.Abandon(nil)
		assert.Zero(t, s.budget.InUse(), want)
	}
}
