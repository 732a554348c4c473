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
	"github.com/tablewire/tablewire/internal/testing/tabletest"
)

// buildSample returns the blocks, which its caller releases even if it fails.
func buildSample(ctx context.Context, s tabletest.Sample, plan tabletest.Plan, options datatable.Options) (blocks []*databuffer.Buffer, err error) {
	if options.BlockBytes > 0 {
		options.Emit = func(block *databuffer.Buffer) error {
			blocks = append(blocks, block)
			return nil
		}
	}
	b := datatable.NewBuilder(ctx, s.Schema, options)
	_ = s.Write(b, plan) // Finish repeats any error
	last, err := b.Finish()
	return append(blocks, last), err
}

func sampleBytes(s tabletest.Sample, plan tabletest.Plan, options datatable.Options) ([]byte, error) {
	blocks, err := buildSample(context.Background(), s, plan, options)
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
		s := tabletest.Draw(t)
		budget := new(databuffer.Budget)
		blocks, err := buildSample(databuffer.WithAccount(context.Background(), budget), s, s.DrawPlan(t), drawOptions(t))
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
			s.Check(t, table, first)
			first += table.Rows()
			table.Release()
		}
		require.Equal(t, s.Rows, first)
		require.Zero(t, budget.InUse())
	})
}

func TestCanonicalBytesDoNotDependOnTheAPI(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, canonical := tabletest.Draw(t), datatable.Options{Canonical: true}
		byRows, err := sampleBytes(s, s.ByRows(), canonical)
		require.NoError(t, err)
		mixed, err := sampleBytes(s, s.DrawPlan(t), canonical)
		require.NoError(t, err)
		require.True(t, bytes.Equal(byRows, mixed))
	})
}

func TestNoUnwrittenByteReachesTheOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := tabletest.Draw(t)
		plan, options := s.DrawPlan(t), drawOptions(t)
		soilPool(t, 0x00, 32)
		clean, err := sampleBytes(s, plan, options)
		require.NoError(t, err)
		soilPool(t, 0xFF, 32)
		dirty, err := sampleBytes(s, plan, options)
		require.NoError(t, err)
		require.True(t, bytes.Equal(clean, dirty))
	})
}

func TestSizeLimitIsExact(t *testing.T) {
	databuffertest.CheckLeaks(t)
	rapid.Check(t, func(t *rapid.T) {
		s := tabletest.Draw(t)
		plan, options := s.DrawPlan(t), drawOptions(t)
		wire, err := sampleBytes(s, plan, options)
		require.NoError(t, err)

		options.MaxBytes = int64(len(wire))
		_, err = sampleBytes(s, plan, options)
		require.NoError(t, err)

		options.MaxBytes--
		_, err = sampleBytes(s, plan, options)
		require.Equal(t, &datatable.SizeError{Size: int64(len(wire)), Limit: options.MaxBytes}, err)
	})
}

func TestRefusalAtAnyPageLeaksNothing(t *testing.T) {
	databuffertest.CheckLeaks(t)
	rapid.Check(t, func(t *rapid.T) {
		s := tabletest.Draw(t)
		budget := &databuffer.Budget{Limit: 1 + page*rapid.Int64Range(0, 12).Draw(t, "pages")}
		blocks, err := buildSample(databuffer.WithAccount(context.Background(), budget), s, s.DrawPlan(t), drawOptions(t))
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
