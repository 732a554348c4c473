package arrowtable_test

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

func TestADictionaryThatChangesByLittleIsSentAgain(t *testing.T) {
	for typ, dictionaries := range map[arrow.DataType][]string{
		arrow.PrimitiveTypes.Float64: {`[1e-6]`, `[2e-6]`, `[2e-6]`, `[3]`},
		utf8:                         {`["a"]`, `["a\u0000"]`, `["a"]`},
	} {
		var batches []arrow.RecordBatch
		for _, values := range dictionaries {
			encoded := array.NewDictionaryArray(&arrow.DictionaryType{IndexType: i32, ValueType: typ}, parse(t, i32, `[0]`), parse(t, typ, values))
			nested, err := array.NewStructArray([]arrow.Array{encoded}, []string{"a"})
			require.NoError(t, err)
			batches = append(batches, batchOf(nested))
		}
		_, sent, _ := decode(t, encode(t, "", func(w *arrowtable.Writer) (err error) {
			for _, batch := range batches {
				err = w.WriteBatch(batch) // the first error stays
			}
			return err
		}))
		require.Len(t, sent, len(batches))
		for i, batch := range batches {
			assert.True(t, array.RecordEqual(batch, sent[i]), "sent %v, got %v", batch, sent[i])
		}
	}
}

func TestDictionariesAreReleasedWithTheWriter(t *testing.T) {
	mem := memory.NewCheckedAllocator(heap)
	defer mem.AssertSize(t, 0)
	w := arrowtable.NewWriter(io.Discard)
	defer w.Release()
	for _, values := range []string{`[1e-6]`, `[2e-6]`, `[3]`} {
		column, _, err := array.FromJSON(mem, &arrow.DictionaryType{IndexType: i32, ValueType: arrow.PrimitiveTypes.Float64}, strings.NewReader(values))
		require.NoError(t, err)
		batch := batchOf(column)
		column.Release()
		require.NoError(t, w.WriteBatch(batch))
		batch.Release()
	}
}

// It is the race detector that fails this.
func TestRequestsMayShareABatchWithADictionary(t *testing.T) {
	const requests = 4
	batch := batchOf(parse(t, &arrow.DictionaryType{IndexType: i32, ValueType: utf8}, `["a", "b", "a"]`))
	g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: requests}})
	require.NoError(t, err)
	var begun sync.WaitGroup
	begun.Add(requests)
	runner, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		begun.Done()
		begun.Wait()
		return arrowtable.Write(res, batch)
	}), sched.Config{Gate: g})
	require.NoError(t, err)
	var futures []*sched.Future
	for range requests {
		futures = append(futures, runner.SubmitResponse(t.Context(), new(sched.Request)))
	}
	for _, future := range futures {
		answer, err := future.Wait(t.Context())
		require.NoError(t, err)
		answer.Release()
	}
}
