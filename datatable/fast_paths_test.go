package datatable

import (
	"context"
	"math"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// secondRow returns a table whose second row set has made, or false if it was refused.
// The first row is written the slow way, before there is a page.
func secondRow(c Column, set func(*Builder)) (table []byte, ok bool) {
	b := NewBuilder(context.Background(), Schema{c}, Options{})
	b.Null()
	_ = b.EndRow()
	set(b)
	_ = b.EndRow()
	buf, err := b.Finish()
	if err != nil {
		return nil, false
	}
	defer buf.Release()
	return buf.Bytes(), true
}

func requireSameCell(t *rapid.T, c Column, quick, plain func(*Builder)) {
	want, wantOK := secondRow(c, plain)
	got, ok := secondRow(c, quick)
	require.Equal(t, wantOK, ok)
	require.Equal(t, want, got)
}

// around draws any number, or one near an edge of either sign.
func around(edges ...int64) *rapid.Generator[int64] {
	return rapid.OneOf(rapid.Int64(), rapid.Custom(func(t *rapid.T) int64 {
		return rapid.SampledFrom(edges).Draw(t, "edge")*rapid.SampledFrom([]int64{-1, 1}).Draw(t, "sign") + rapid.Int64Range(-2, 2).Draw(t, "offset")
	}))
}

func TestQuickTimestampsEqualPlainOnes(t *testing.T) {
	columns := []Column{{Type: TypeTimestamp}, {Type: TypeLong}, Logical{Kind: KindDate}.Column("")}
	for _, unit := range units {
		columns = append(columns, Logical{Kind: KindTimestamp, Unit: unit}.Column(""), Logical{Kind: KindTimestamp, Unit: unit, Zone: "UTC"}.Column(""))
	}
	seconds := around(0, secondsPerDay, math.MaxInt32*secondsPerDay, math.MaxInt64/1_000, math.MaxInt64/1_000_000, math.MaxInt64/1_000_000_000, 1<<62)
	nanos := rapid.OneOf(rapid.Int64Range(0, 999_999_999), rapid.SampledFrom([]int64{999, 1000, 999_999, 1e6, 999e6 - 1, 999e6, 999_999_999}))
	zones := rapid.SampledFrom([]*time.Location{time.UTC, time.FixedZone("", -5*3600)})
	rapid.Check(t, func(t *rapid.T) {
		v := time.Unix(seconds.Draw(t, "seconds"), nanos.Draw(t, "nanos")).In(zones.Draw(t, "zone"))
		for _, c := range columns {
			requireSameCell(t, c, func(b *Builder) { b.Timestamp(v) }, func(b *Builder) { b.setTimestamp(v) })
		}
	})
}

func TestQuickDecimalsEqualPlainOnes(t *testing.T) {
	columns := []Column{{Type: TypeBigDecimal}, {Type: TypeBytes}, Logical{Kind: KindUint64}.Column("")}
	for _, precision := range []int16{2, 18, 19, 38} {
		columns = append(columns, Logical{Kind: KindDecimal, Precision: precision, Scale: 2}.Column(""))
	}
	unscaled := around(0, 100, 1<<7, 1<<15, 1<<55, 1e18, math.MaxInt64)
	rapid.Check(t, func(t *rapid.T) {
		v := NewDecimal128(unscaled.Draw(t, "unscaled"), rapid.SampledFrom([]int16{2, 0, -1, 3}).Draw(t, "scale"))
		for _, c := range columns {
			requireSameCell(t, c, func(b *Builder) { b.Decimal128(v) }, func(b *Builder) { b.setDecimal(v.Decimal()) })
		}
	})
}

// A call for each cell or row would cost as much as the work, and a small edit can bring one back.
func TestNumbersAndRowsTakeNoCall(t *testing.T) {
	out, err := exec.Command("go", "build", "-gcflags=-m", ".").CombinedOutput()
	require.NoError(t, err)
	for _, method := range []string{"Int", "Long", "Float", "Double", "Bool", "EndRow"} {
		assert.Regexp(t, `can inline \(\*Builder\)\.`+method+`\n`, string(out))
	}
}
