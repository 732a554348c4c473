package flightserver

import (
	"bytes"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable/param"
)

// A put is the header and body of a schema, a dictionary and a batch.
type put [][]byte

func (p *put) Send(data *flight.FlightData) error {
	*p = append(*p, bytes.Clone(data.GetDataHeader()), bytes.Clone(data.GetDataBody()))
	return nil
}

func samplePut(t require.TestingT, options ...ipc.Option) (p put) {
	notes := arrow.NewMetadata([]string{"k"}, []string{"v"})
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "d", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}},
		{Name: "v", Type: arrow.BinaryTypes.StringView, Metadata: notes},
		{Name: "t", Type: arrow.FixedWidthTypes.Timestamp_us},
		{Name: "n", Type: &arrow.Decimal128Type{Precision: 5, Scale: 1}},
	}, &notes)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"d": "x", "v": "more than twelve bytes", "t": 1, "n": "1.5"}]`))
	require.NoError(t, err)
	w := arrowflight.NewRecordWriter(&p, append(options, ipc.WithSchema(schema))...)
	require.NoError(t, w.Write(batch))
	require.NoError(t, w.Close())
	return p
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// decodeCheaply fails the test if p costs much memory, or gives parameters that are not valid.
func decodeCheaply(t *testing.T, p put) error {
	var messages []*flight.FlightData
	for i := 0; i < len(p); i += 2 {
		messages = append(messages, &flight.FlightData{DataHeader: p[i], DataBody: p[i+1]})
	}
	before := allocated()
	params, err := decodeParams(messages)
	require.Less(t, allocated()-before, uint64(64<<20), "%q", p)
	if err == nil {
		require.NoError(t, param.Validate(params))
	}
	return err
}

func TestNoByteOfAHeaderCanClaimMuchMemory(t *testing.T) {
	for _, p := range []put{samplePut(t), samplePut(t, ipc.WithZstd())} {
		require.NoError(t, decodeCheaply(t, p))
		for _, part := range p {
			for i, was := range part {
				for _, part[i] = range []byte{0, 0x02, 0xFF} {
					_ = decodeCheaply(t, p) // some changes are harmless
				}
				part[i] = was
			}
		}
	}
}

func FuzzDecodeParams(f *testing.F) {
	for _, p := range []put{samplePut(f), samplePut(f, ipc.WithZstd()), samplePut(f, ipc.WithLZ4())} {
		f.Add(p[0], p[2], p[3], p[4], p[5])
	}
	f.Fuzz(func(t *testing.T, schema, dictionary, dictionaryBody, batch, batchBody []byte) {
		_ = decodeCheaply(t, put{schema, nil, dictionary, dictionaryBody, batch, batchBody}) // it may fail
	})
}
