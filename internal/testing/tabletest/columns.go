package tabletest

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/datatable"
)

// A column is generated cells, with every way to write them and read them back.
type column struct {
	typ    datatable.Type
	set    func(b *datatable.Builder, row int)
	vector func(start, end int, asDictionary bool) datatable.Vector
	// check compares a column of a table with the cells from first on.
	check func(t *rapid.T, table *datatable.Table, index, first int)
}

type columnMaker func(t *rapid.T, rows int) column

type builder = datatable.Builder

var (
	ints, longs     = rapid.Int32(), rapid.Int64()
	floats, doubles = rapid.Float32(), rapid.Float64()
	times           = rapid.Map(longs, func(ms int64) time.Time { return time.UnixMilli(ms).UTC() })
	texts           = rapid.Custom(func(t *rapid.T) string {
		if rapid.Bool().Draw(t, "short") {
			return Text(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)))
		}
		return strings.Repeat(rapid.StringN(0, 6, -1).Draw(t, "text"), rapid.SampledFrom([]int{1, 1, 1, 2, 30, 3000}).Draw(t, "times"))
	})
	blobs = rapid.Map(texts, func(s string) []byte { return append([]byte{}, s...) })
	uuids = rapid.Make[datatable.UUID]()
	// Decimals draws numbers of up to 154 bits, of any scale.
	Decimals = rapid.Custom(func(t *rapid.T) datatable.Decimal {
		unscaled := new(big.Int).Lsh(big.NewInt(longs.Draw(t, "digits")|1), rapid.UintRange(0, 90).Draw(t, "shift"))
		return datatable.Decimal{Unscaled: unscaled, Scale: rapid.Int16().Draw(t, "scale")}
	})
	jsonValues = rapid.SampledFrom([]json.RawMessage{[]byte(`null`), []byte(`1.50`), []byte(`{"<":["é"]}`)})
	jsonMaps   = rapid.Map(rapid.MapOfN(texts, jsonValues, 0, 3), func(m map[string]json.RawMessage) datatable.Map { return m })
	objects    = rapid.Custom(func(t *rapid.T) datatable.Object {
		return datatable.Object{Tag: ints.Draw(t, "tag"), Payload: append(blobs.Draw(t, "payload"), 0)}
	})
)

func arraysOf[T any](elements *rapid.Generator[T]) *rapid.Generator[[]T] {
	return rapid.Map(rapid.SliceOfN(elements, 0, 5), func(s []T) []T { return append([]T{}, s...) })
}

var columnMakers = []columnMaker{
	columnOf(datatable.TypeInt, (*builder).Int, ints),
	columnOf(datatable.TypeString, (*builder).String, texts),
	columnOf(datatable.TypeLong, (*builder).Long, longs),
	columnOf(datatable.TypeBytes, (*builder).Bytes, blobs),
	columnOf(datatable.TypeFloat, (*builder).Float, floats),
	columnOf(datatable.TypeDouble, (*builder).Double, rapid.OneOf(doubles, rapid.Just(math.Inf(-1)))),
	columnOf(datatable.TypeBoolean, (*builder).Bool, rapid.Bool()),
	columnOf(datatable.TypeTimestamp, (*builder).Timestamp, times),
	columnOf(datatable.TypeTimestamp, (*builder).Long, longs),
	columnOf(datatable.TypeJSON, (*builder).String, texts),
	columnOf(datatable.TypeUUID, (*builder).UUID, uuids),
	columnOf(datatable.TypeBigDecimal, (*builder).Decimal, Decimals),
	columnOf(datatable.TypeMap, (*builder).Map, jsonMaps),
	columnOf(datatable.TypeObject, (*builder).Object, objects),
	columnOf(datatable.TypeUnknown, (*builder).Int, ints),
	columnOf(datatable.TypeIntArray, (*builder).IntArray, arraysOf(ints)),
	columnOf(datatable.TypeLongArray, (*builder).LongArray, arraysOf(longs)),
	columnOf(datatable.TypeFloatArray, (*builder).FloatArray, arraysOf(floats)),
	columnOf(datatable.TypeDoubleArray, (*builder).DoubleArray, arraysOf(doubles)),
	columnOf(datatable.TypeBooleanArray, (*builder).BoolArray, arraysOf(rapid.Bool())),
	columnOf(datatable.TypeTimestampArray, (*builder).TimestampArray, arraysOf(times)),
	columnOf(datatable.TypeTimestampArray, (*builder).LongArray, arraysOf(longs)),
	columnOf(datatable.TypeStringArray, (*builder).StringArray, arraysOf(texts)),
	columnOf(datatable.TypeBytesArray, (*builder).BytesArray, arraysOf(blobs)),
	columnOf(datatable.TypeUUIDArray, (*builder).UUIDArray, arraysOf(uuids)),
	columnOf(datatable.TypeBigDecimalArray, (*builder).DecimalArray, arraysOf(Decimals)),
}

// columnOf spreads a few drawn values over the rows, so that long tables are cheap to draw.
func columnOf[T datatable.Value](typ datatable.Type, set func(*builder, T), values *rapid.Generator[T]) columnMaker {
	return func(t *rapid.T, rows int) column {
		choices := rapid.SliceOfN(values, 1, 6).Draw(t, "values")
		nullShare := rapid.SampledFrom([]float64{0, 0, 0.01, 0.5, 1}).Draw(t, "null share")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		cells, ids, nulls := make([]T, rows), make([]int32, rows), make([]bool, rows)
		for row := range cells {
			nulls[row] = typ == datatable.TypeUnknown || random.Float64() < nullShare
			if !nulls[row] {
				ids[row] = random.Int32N(int32(len(choices)))
				cells[row] = choices[ids[row]]
			}
		}
		return column{
			typ: typ,
			set: func(b *builder, row int) {
				if nulls[row] {
					b.Null()
				} else {
					set(b, cells[row])
				}
			},
			vector: func(start, end int, asDictionary bool) datatable.Vector {
				vector := datatable.Values(cells[start:end])
				if entries, ok := any(choices).([]string); ok && asDictionary {
					vector = datatable.Dictionary(entries, ids[start:end])
				}
				switch {
				case typ == datatable.TypeUnknown:
					return datatable.Nulls(end - start)
				case nullShare == 0:
					return vector
				default:
					return vector.WithNulls(nulls[start:end])
				}
			},
			check: func(t *rapid.T, table *datatable.Table, index, first int) {
				checkColumn(t, table, index, cells[first:first+table.Rows()], nulls[first:])
			},
		}
	}
}

func checkColumn[T datatable.Value](t *rapid.T, table *datatable.Table, column int, cells []T, nulls []bool) {
	reader, err := datatable.Read[T](table, column)
	require.NoError(t, err)
	same := func(how string, row int, got T) {
		if !reflect.DeepEqual(cells[row], got) || reader.IsNull(row) != nulls[row] || table.IsNull(row, column) != nulls[row] {
			t.Fatalf("%s, row %d, column %d: got %.200q (null %v), want %.200q (null %v)",
				how, row, column, fmt.Sprint(got), reader.IsNull(row), fmt.Sprint(cells[row]), nulls[row])
		}
	}
	seen := 0
	for row, got := range reader.All() {
		same("All", row, got)
		seen++
	}
	require.Equal(t, len(cells), seen)
	for row := len(cells) - 1; row >= 0; row -= 3 {
		same("At", row, reader.At(row))
	}
	batch := make([]T, min(300, 1+len(cells)/3))
	for row := 0; row < len(cells); row += len(batch) {
		require.Equal(t, min(len(batch), len(cells)-row), reader.Fill(batch, row))
		for i := range min(len(batch), len(cells)-row) {
			same("Fill", row+i, batch[i])
		}
	}

	if table.Schema()[column].Type == datatable.TypeUnknown {
		return
	}
	borrowed, err := datatable.ReadBorrowed(table, column)
	switch cells := any(cells).(type) {
	case []string:
		checkBorrowed(t, borrowed, cells)
	case [][]byte:
		checkBorrowed(t, borrowed, cells)
	default:
		require.ErrorContains(t, err, "cannot be read as")
	}
}

func checkBorrowed[S string | []byte](t *rapid.T, reader *datatable.Reader[datatable.Borrowed], cells []S) {
	for row, got := range reader.All() {
		if string(got) != string(cells[row]) || cap(got) != len(got) {
			t.Fatalf("ReadBorrowed, row %d: got %.200q with capacity %d, want %.200q", row, got, cap(got), cells[row])
		}
	}
}
