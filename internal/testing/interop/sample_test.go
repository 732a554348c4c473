//go:build interop

package interop

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/tablewire/tablewire/datatable"
)

// A sample is a random table, with the text that Java should find in each cell.
type sample struct {
	schema  datatable.Schema
	columns []column
	want    [][]*string
}

type column struct {
	texts  []string
	nulls  []bool
	set    func(b *datatable.Builder, row int)
	vector func(from, to int) datatable.Vector
}

// A draw returns a value and its text.
type draw[T any] func(*rand.Rand) (T, string)

type columnKind struct {
	typ  datatable.Type
	fill func(r *rand.Rand, rows int) column
}

func kind[T datatable.Value](typ datatable.Type, set func(*datatable.Builder, T), next draw[T]) columnKind {
	return columnKind{typ, func(r *rand.Rand, rows int) column {
		values := make([]T, rows)
		c := column{texts: make([]string, rows), nulls: make([]bool, rows)}
		nullShare := []float64{0, 0.01, 0.5, 1}[r.IntN(4)]
		for i := range values {
			values[i], c.texts[i] = next(r)
			c.nulls[i] = typ == datatable.TypeUnknown || r.Float64() < nullShare
		}
		c.set = func(b *datatable.Builder, row int) { set(b, values[row]) }
		c.vector = func(from, to int) datatable.Vector {
			if typ == datatable.TypeUnknown {
				return datatable.Nulls(to - from)
			}
			return datatable.Values(values[from:to]).WithNulls(c.nulls[from:to])
		}
		return c
	}}
}

// kinds has every type that Pinot's releases can read.
var kinds = []columnKind{
	kind(datatable.TypeInt, (*datatable.Builder).Int, drawInt),
	kind(datatable.TypeLong, (*datatable.Builder).Long, drawLong),
	kind(datatable.TypeFloat, (*datatable.Builder).Float, drawFloat),
	kind(datatable.TypeDouble, (*datatable.Builder).Double, drawDouble),
	kind(datatable.TypeBoolean, (*datatable.Builder).Bool, drawBool),
	kind(datatable.TypeTimestamp, (*datatable.Builder).Long, drawLong),
	kind(datatable.TypeString, (*datatable.Builder).String, drawString),
	kind(datatable.TypeJSON, (*datatable.Builder).String, drawString),
	kind(datatable.TypeBytes, (*datatable.Builder).Bytes, drawBytes),
	kind(datatable.TypeBigDecimal, (*datatable.Builder).Decimal, drawDecimal),
	kind(datatable.TypeMap, (*datatable.Builder).Map, drawMap),
	kind(datatable.TypeObject, (*datatable.Builder).Object, drawObject),
	kind(datatable.TypeUnknown, (*datatable.Builder).Int, drawInt),
	kind(datatable.TypeIntArray, (*datatable.Builder).IntArray, arrayOf(drawInt)),
	kind(datatable.TypeLongArray, (*datatable.Builder).LongArray, arrayOf(drawLong)),
	kind(datatable.TypeFloatArray, (*datatable.Builder).FloatArray, arrayOf(drawFloat)),
	kind(datatable.TypeDoubleArray, (*datatable.Builder).DoubleArray, arrayOf(drawDouble)),
	kind(datatable.TypeBooleanArray, (*datatable.Builder).BoolArray, arrayOf(drawBool)),
	kind(datatable.TypeTimestampArray, (*datatable.Builder).LongArray, arrayOf(drawLong)),
	kind(datatable.TypeStringArray, (*datatable.Builder).StringArray, arrayOf(drawString)),
}

func newSample(r *rand.Rand, kinds []columnKind, rows int) *sample {
	s := &sample{want: make([][]*string, rows)}
	for i, k := range kinds {
		c := k.fill(r, rows)
		s.schema = append(s.schema, datatable.Column{Name: "é" + strconv.Itoa(i), Type: k.typ})
		s.columns = append(s.columns, c)
		for row := range rows {
			text := &c.texts[row]
			if c.nulls[row] {
				text = nil
			}
			s.want[row] = append(s.want[row], text)
		}
	}
	return s
}

func (s *sample) heading() (columns []string) {
	for _, c := range s.schema {
		columns = append(columns, c.Name+" "+c.Type.String())
	}
	return columns
}

// write gives b the first half of the rows cell by cell, and the rest as columns.
func (s *sample) write(b *datatable.Builder) error {
	half := len(s.want) / 2
	for row := range half {
		for _, c := range s.columns {
			if c.nulls[row] {
				b.Null()
			} else {
				c.set(b, row)
			}
		}
		if err := b.EndRow(); err != nil {
			return err
		}
	}
	var vectors []datatable.Vector
	for _, c := range s.columns {
		vectors = append(vectors, c.vector(half, len(s.want)))
	}
	return b.AppendColumns(vectors...)
}

func drawInt(r *rand.Rand) (int32, string) {
	v := int32(r.Uint32()) >> r.IntN(32)
	return v, strconv.Itoa(int(v))
}

func drawLong(r *rand.Rand) (int64, string) {
	v := int64(r.Uint64()) >> r.IntN(64)
	return v, strconv.FormatInt(v, 10)
}

// drawFloat and drawDouble leave out NaN, whose bits Java need not keep.
func drawFloat(r *rand.Rand) (float32, string) {
	v := math.Float32frombits(r.Uint32())
	if math.IsNaN(float64(v)) {
		v = float32(math.Inf(-1))
	}
	return v, fmt.Sprintf("%x", math.Float32bits(v))
}

func drawDouble(r *rand.Rand) (float64, string) {
	v := math.Float64frombits(r.Uint64())
	if math.IsNaN(v) {
		v = math.Inf(1)
	}
	return v, fmt.Sprintf("%x", math.Float64bits(v))
}

func drawBool(r *rand.Rand) (bool, string) {
	bit := r.IntN(2)
	return bit == 1, strconv.Itoa(bit)
}

// drawLength is usually short, and now and then more than a page.
func drawLength(r *rand.Rand) int {
	if r.IntN(2000) == 0 {
		return 20_000
	}
	return r.IntN(12)
}

var alphabet = []rune("ab \x00\"é日😀")

func drawString(r *rand.Rand) (string, string) {
	runes := make([]rune, drawLength(r))
	for i := range runes {
		runes[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(runes), string(runes)
}

func drawBytes(r *rand.Rand) ([]byte, string) {
	v := make([]byte, drawLength(r))
	for i := range v {
		v[i] = byte(r.Uint32())
	}
	return v, hex.EncodeToString(v)
}

func drawDecimal(r *rand.Rand) (datatable.Decimal, string) {
	digits, _ := drawLong(r)
	v := datatable.Decimal{Unscaled: new(big.Int).Lsh(big.NewInt(digits), r.UintN(70)), Scale: int16(r.Uint32())}
	return v, fmt.Sprintf("%v/%d", v.Unscaled, v.Scale)
}

func drawMap(r *rand.Rand) (datatable.Map, string) {
	v := datatable.Map{}
	var entries []string
	for i := range r.IntN(4) {
		key, value := "ü"+strconv.Itoa(i), []string{`1`, `"é"`, `[true,null]`, `{"a":-2.5}`}[r.IntN(4)]
		v[key], entries = json.RawMessage(value), append(entries, `"`+key+`":`+value)
	}
	return v, "{" + strings.Join(entries, ",") + "}"
}

func drawObject(r *rand.Rand) (datatable.Object, string) {
	payload, _ := drawBytes(r)
	v := datatable.Object{Tag: r.Int32N(55), Payload: append(payload, 1)}
	return v, fmt.Sprintf("%d/%x", v.Tag, v.Payload)
}

func arrayOf[T any](element draw[T]) draw[[]T] {
	return func(r *rand.Rand) (values []T, texts string) {
		for range r.IntN(5) {
			value, text := element(r)
			values, texts = append(values, value), texts+"["+text+"]"
		}
		return values, texts
	}
}
