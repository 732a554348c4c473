package datatable_test

import (
	"bytes"
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
)

// A sample is the cells of a generated table.
type sample struct {
	schema  datatable.Schema
	columns []testColumn
	rows    int
}

// A stretch says how the rows up to end are given to a builder.
type stretch struct {
	end                     int
	byColumns, asDictionary bool
}

func drawSample(t *rapid.T) sample {
	s := sample{rows: rapid.SampledFrom([]int{0, 1, 2, 9, 70, 600, 2100}).Draw(t, "rows")}
	var types []datatable.Type
	for range rapid.IntRange(1, 6).Draw(t, "columns") {
		column := columnMakers[rapid.Uint32().Draw(t, "type")%uint32(len(columnMakers))](t, s.rows)
		s.columns, types = append(s.columns, column), append(types, column.typ)
	}
	s.schema = schemaOf(types...)
	return s
}

func (s sample) drawPlan(t *rapid.T) (plan []stretch) {
	for end := 0; end < s.rows; {
		end = min(s.rows, end+rapid.SampledFrom([]int{s.rows, 1 + s.rows/3, 1 + s.rows/10, 1}).Draw(t, "stretch"))
		plan = append(plan, stretch{end, rapid.Bool().Draw(t, "by columns"), rapid.Bool().Draw(t, "as dictionary")})
	}
	return plan
}

// build returns the blocks, which its caller releases even if it fails.
func (s sample) build(ctx context.Context, plan []stretch, options datatable.Options) (blocks []*databuffer.Buffer, err error) {
	if options.BlockBytes > 0 {
		options.Emit = func(block *databuffer.Buffer) error {
			blocks = append(blocks, block)
			return nil
		}
	}
	b := datatable.NewBuilder(ctx, s.schema, options)
	row := 0
	for _, step := range plan {
		if step.byColumns {
			var vectors []datatable.Vector
			for _, column := range s.columns {
				vectors = append(vectors, column.vector(row, step.end, step.asDictionary))
			}
			_, row = b.AppendColumns(vectors...), step.end // Finish repeats any error
		}
		for ; row < step.end; row++ {
			for _, column := range s.columns {
				column.set(b, row)
			}
			_ = b.EndRow()
		}
	}
	last, err := b.Finish()
	return append(blocks, last), err
}

func (s sample) bytes(plan []stretch, options datatable.Options) ([]byte, error) {
	blocks, err := s.build(context.Background(), plan, options)
	var wire []byte
	for _, block := range blocks {
		if err == nil {
			wire = append(wire, block.Bytes()...)
		}
		block.Release()
	}
	return wire, err
}

func drawOptions(t *rapid.T) datatable.Options {
	return datatable.Options{
		Canonical:  rapid.Bool().Draw(t, "canonical"),
		BlockBytes: rapid.SampledFrom([]int{0, 0, 3000, 50_000}).Draw(t, "block bytes"),
	}
}

func TestAnyTableReadsBackAsWritten(t *testing.T) {
	databuffertest.CheckLeaks(t)
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t)
		budget := new(databuffer.Budget)
		blocks, err := s.build(databuffer.WithAccount(context.Background(), budget), s.drawPlan(t), drawOptions(t))
		require.NoError(t, err)
		sizes := rapid.SliceOfN(rapid.IntRange(1, page), 0, 4).Draw(t, "segment sizes")
		first := 0
		for _, block := range blocks {
			if len(sizes) > 0 {
				wire := block.Bytes()
				block.Release()
				block = databuffertest.Split(wire, append(sizes, 1+len(wire)/2000)...)
			}
			table, err := datatable.Decode(block)
			block.Release()
			require.NoError(t, err)
			require.Equal(t, s.schema, table.Schema())
			for i, column := range s.columns {
				column.check(t, table, i, first)
			}
			first += table.Rows()
			table.Release()
		}
		require.Equal(t, s.rows, first)
		require.Zero(t, budget.InUse())
	})
}

func TestCanonicalBytesDoNotDependOnTheAPI(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, canonical := drawSample(t), datatable.Options{Canonical: true}
		byRows, err := s.bytes([]stretch{{end: s.rows}}, canonical)
		require.NoError(t, err)
		mixed, err := s.bytes(s.drawPlan(t), canonical)
		require.NoError(t, err)
		require.True(t, bytes.Equal(byRows, mixed))
	})
}

func TestNoUnwrittenByteReachesTheOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t)
		plan, options := s.drawPlan(t), drawOptions(t)
		soilPool(t, 0x00, 32)
		clean, err := s.bytes(plan, options)
		require.NoError(t, err)
		soilPool(t, 0xFF, 32)
		dirty, err := s.bytes(plan, options)
		require.NoError(t, err)
		require.True(t, bytes.Equal(clean, dirty))
	})
}

func TestSizeLimitIsExact(t *testing.T) {
	databuffertest.CheckLeaks(t)
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t)
		plan, options := s.drawPlan(t), drawOptions(t)
		wire, err := s.bytes(plan, options)
		require.NoError(t, err)

		options.MaxBytes = int64(len(wire))
		_, err = s.bytes(plan, options)
		require.NoError(t, err)

		options.MaxBytes--
		_, err = s.bytes(plan, options)
		require.Equal(t, &datatable.SizeError{Size: int64(len(wire)), Limit: options.MaxBytes}, err)
	})
}

func TestRefusalAtAnyPageLeaksNothing(t *testing.T) {
	databuffertest.CheckLeaks(t)
	rapid.Check(t, func(t *rapid.T) {
		s := drawSample(t)
		budget := &databuffer.Budget{Limit: 1 + page*rapid.Int64Range(0, 12).Draw(t, "pages")}
		blocks, err := s.build(databuffer.WithAccount(context.Background(), budget), s.drawPlan(t), drawOptions(t))
		if err != nil {
			require.ErrorIs(t, err, databuffer.ErrOverBudget)
			require.Nil(t, blocks[len(blocks)-1])
		}
		for _, block := range blocks {
			block.Release()
		}
		require.Zero(t, budget.InUse())
	})
}
