package main

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tablewire/tablewire/datatable"
)

// matrixComparisons build each type alone, so that no shape of row hides a slow setter.
func matrixComparisons() []comparison {
	date := datatable.Logical{Kind: datatable.KindDate}.Column("v")
	money := datatable.Logical{Kind: datatable.KindDecimal, Precision: 15, Scale: 2}.Column("v")
	const mostBytes, mostElements = 32, 8
	return slices.Concat(
		shape[int32]{plain(datatable.TypeInt), 0, drawn((*rand.Rand).Int32), setInts, appendInts, valueAt[int32]}.comparisons("int"),
		shape[int64]{plain(datatable.TypeLong), 0, drawn((*rand.Rand).Int64), setLongs, appendLongs, valueAt[int64]}.comparisons("long"),
		shape[float32]{plain(datatable.TypeFloat), 0, drawn((*rand.Rand).Float32), setFloats, appendFloats, valueAt[float32]}.comparisons("float"),
		shape[float64]{plain(datatable.TypeDouble), 0, drawn((*rand.Rand).Float64), setDoubles, appendDoubles, valueAt[float64]}.comparisons("double"),
		shape[bool]{plain(datatable.TypeBoolean), 0, drawn(drawBool), setBools, appendBools, valueAt[bool]}.comparisons("bool"),
		shape[time.Time]{plain(datatable.TypeTimestamp), 0, drawn(drawTimestamp), setTimestamps, appendTimestamps, timestampAt}.comparisons("timestamp"),
		shape[time.Time]{date, 0, drawn(drawDate), setTimestamps, appendDates, dateAt}.comparisons("date"),
		shape[datatable.Decimal]{money, 0, drawn(drawDecimal), setDecimals, appendDecimals, decimalAt}.comparisons("decimal"),
		shape[datatable.Decimal128]{money, 0, drawn(drawDecimal128), setDecimal128s, appendDecimal128s, decimal128At}.comparisons("decimal128"),
		shape[datatable.UUID]{plain(datatable.TypeUUID), 0, drawn(drawUUID), setUUIDs, appendUUIDs, uuidAt}.comparisons("uuid"),
		shape[[]byte]{plain(datatable.TypeBytes), mostBytes, drawn(drawSlice[byte](8, mostBytes)), setBytes, appendBytes, valueAt[[]byte]}.comparisons("bytes"),
		shape[[]int32]{plain(datatable.TypeIntArray), mostElements, drawn(drawSlice[int32](1, mostElements)), setIntArrays, new(listAppender).append, listAt}.comparisons("int-array"),
		stringComparisons())
}

// stringComparisons are named string/LENGTH/DISTINCT.
func stringComparisons() (all []comparison) {
	for _, length := range []struct {
		name        string
		least, most int
	}{{"3", 3, 3}, {"12", 10, 14}, {"40", 36, 44}, {"200", 180, 220}, {"1-60", 1, 60}} {
		for _, distinct := range []int{10, 1000, 50_000, allDistinct} {
			count := strconv.Itoa(distinct)
			if distinct == allDistinct {
				count = "all"
			}
			s := shape[string]{plain(datatable.TypeString), length.most, drawnStrings(length.least, length.most, distinct), setStrings, appendStrings, valueAt[string]}
			all = append(all, s.comparisons("string/"+length.name+"/"+count)...)
		}
	}
	return all
}

func plain(t datatable.Type) datatable.Column { return datatable.Column{Name: "v", Type: t} }

func drawn[T any](draw func(*rand.Rand) T) func(*rand.Rand, int) []T {
	return func(r *rand.Rand, rows int) []T {
		values := make([]T, rows)
		for i := range values {
			values[i] = draw(r)
		}
		return values
	}
}

const allDistinct = 0

// drawnStrings draws each row from the distinct words, or gives each a word of its own.
func drawnStrings(least, most, distinct int) func(*rand.Rand, int) []string {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789 _"
	return func(r *rand.Rand, rows int) []string {
		seen := map[string]bool{}
		newWords := drawn(func(r *rand.Rand) string {
			for {
				word := string(mapped(drawSlice[byte](least, most)(r), func(b byte) byte { return letters[int(b)%len(letters)] }))
				if !seen[word] {
					seen[word] = true
					return word
				}
			}
		})
		if distinct == allDistinct {
			return newWords(r, rows)
		}
		words := newWords(r, min(distinct, rows))
		return drawn(func(r *rand.Rand) string { return words[r.IntN(len(words))] })(r, rows)
	}
}

func drawSlice[E byte | int32](least, most int) func(*rand.Rand) []E {
	return func(r *rand.Rand) []E {
		return drawn(func(r *rand.Rand) E { return E(r.Int32()) })(r, least+r.IntN(most-least+1))
	}
}

func drawBool(r *rand.Rand) bool { return r.IntN(2) == 0 }

func drawTimestamp(r *rand.Rand) time.Time { return time.UnixMilli(r.Int64N(2e12)).UTC() }

func drawDate(r *rand.Rand) time.Time { return time.Unix(r.Int64N(20_000)*secondsPerDay, 0).UTC() }

// drawCents gives amounts of any size up to 12 digits. One in eight is negative.
func drawCents(r *rand.Rand) int64 {
	cents := 1 + r.Int64N(1<<(7+r.IntN(33)))
	if r.IntN(8) == 0 {
		return -cents
	}
	return cents
}

func drawDecimal(r *rand.Rand) datatable.Decimal {
	return datatable.Decimal{Unscaled: big.NewInt(drawCents(r)), Scale: 2}
}

func drawDecimal128(r *rand.Rand) datatable.Decimal128 {
	return datatable.NewDecimal128(drawCents(r), 2)
}

func drawUUID(r *rand.Rand) datatable.UUID { return datatable.UUID(drawSlice[byte](16, 16)(r)) }

func valueAt[T any](column arrow.Array, row int) T {
	return column.(interface{ Value(int) T }).Value(row)
}

func timestampAt(column arrow.Array, row int) time.Time {
	return valueAt[arrow.Timestamp](column, row).ToTime(arrow.Millisecond)
}

func dateAt(column arrow.Array, row int) time.Time {
	return valueAt[arrow.Date32](column, row).ToTime()
}

func decimalAt(column arrow.Array, row int) datatable.Decimal {
	return decimal128At(column, row).Decimal()
}

func decimal128At(column arrow.Array, row int) datatable.Decimal128 {
	v := valueAt[decimal128.Num](column, row)
	return datatable.Decimal128{Hi: v.HighBits(), Lo: v.LowBits(), Scale: int16(column.DataType().(arrow.DecimalType).GetScale())}
}

func uuidAt(column arrow.Array, row int) datatable.UUID {
	return datatable.UUID(valueAt[[]byte](column, row))
}

func listAt(column arrow.Array, row int) []int32 {
	list := column.(*array.List)
	from, to := list.ValueOffsets(row)
	return list.ListValues().(*array.Int32).Int32Values()[from:to]
}
