package arrowtable_test

import (
	"io"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/arrowtable"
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
