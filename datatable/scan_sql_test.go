package datatable_test

import (
	"encoding/json"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
)

func decimals(t *testing.T, texts ...string) (all []datatable.Decimal) {
	for _, text := range texts {
		d, err := datatable.ParseDecimal(text)
		require.NoError(t, err)
		all = append(all, d)
	}
	return all
}

func TestScanConvertsAsSQLDoes(t *testing.T) {
	type ratio float32
	scansAs[ratio](t, datatable.TypeDouble, []float64{0.1}, 0.1)
	scansAs[float64](t, datatable.TypeLong, []int64{3}, 3)
	scansAs[int16](t, datatable.TypeDouble, []float64{-3}, -3)
	scansAs[uint64](t, datatable.TypeString, []string{"18446744073709551615"}, math.MaxUint64)
	scansAs[uint64](t, datatable.TypeBigDecimal, decimals(t, "18446744073709551615"), math.MaxUint64)
	scansAs(t, datatable.TypeBigDecimal, decimals(t, "1.50"), 1.5)
	scansAs(t, datatable.TypeInt, []int32{0, 1}, false, true)
	scansAs(t, datatable.TypeLong, []int64{7}, "7")
	scansAs(t, datatable.TypeFloat, []float32{0.1}, "0.1")
	scansAs(t, datatable.TypeBytes, [][]byte{[]byte("text")}, "text")
	scansAs[any](t, datatable.TypeInt, []int32{7}, int64(7), nil)

	assert.ErrorContains(t, errorOf(scanCells[float32](datatable.TypeDouble, false, 1e300)), "out of range")
	assert.ErrorContains(t, errorOf(scanCells[int](datatable.TypeDouble, false, 1.5)), `("1.5")`)
	assert.ErrorContains(t, errorOf(scanCells[int8](datatable.TypeString, false, "128")), "128 does not fit int8")
	assert.ErrorContains(t, errorOf(scanCells[bool](datatable.TypeInt, false, int32(2))), "2 into type bool")
	assert.ErrorContains(t, errorOf(scanCells[json.RawMessage](datatable.TypeTimestamp, false, int64(1))), "cannot be read into")
}

func TestScanSpellsDecimalsWithNoExponent(t *testing.T) {
	scansAs(t, datatable.TypeBigDecimal, decimals(t, "0E-8", "-1E-7", "0.5", "12", "0E+3", "-1.2E+3"), "0.00000000", "-0.0000001", "0.5", "12", "0", "-1200")
	scansAs(t, datatable.TypeBigDecimal, decimals(t, "1E+30000", "1E-30000"), "1E+30000", "1E-30000")
}

func TestScanReadsEveryYearThatIsWritten(t *testing.T) {
	for _, year := range []int{-4713, -400, -4, -1, 0, 9999, 10000, 294276} {
		for _, zone := range []*time.Location{time.UTC, time.FixedZone("", -5*3600)} {
			want := time.Date(year, 2, 29, 23, 0, 0, 1000, zone)
			got, err := scanCells[time.Time](datatable.TypeString, false, want.Format(time.RFC3339Nano))
			require.NoError(t, err)
			assert.Equal(t, want.Format(time.RFC3339Nano), got[0].Format(time.RFC3339Nano))
		}
	}
}

// These Scanners are written in the usual ways.
type (
	checksBytes  []int
	assertsBytes []int
	assertsText  []int
	ignoresText  []int
)

func (s *checksBytes) Scan(src any) error {
	text, ok := src.([]byte)
	if !ok {
		return errors.New("want bytes")
	}
	return json.Unmarshal(text, s)
}

func (s *ignoresText) Scan(src any) error {
	if text, ok := src.([]byte); ok {
		return json.Unmarshal(text, s)
	}
	return nil
}

func (s *assertsBytes) Scan(src any) error { return json.Unmarshal(src.([]byte), s) }
func (s *assertsText) Scan(src any) error  { return json.Unmarshal([]byte(src.(string)), s) }

func TestScannersTakeJSONAsTextOrBytes(t *testing.T) {
	texts := []string{"[1]", "[2]"}
	scansAs(t, datatable.TypeJSON, texts, checksBytes{1}, checksBytes{2})
	scansAs(t, datatable.TypeJSON, texts, assertsBytes{1}, assertsBytes{2})
	scansAs(t, datatable.TypeJSON, texts, assertsText{1}, assertsText{2})
	scansAs(t, datatable.TypeJSON, []string{"null"}, assertsText(nil))
	scansAs(t, datatable.TypeJSON, texts, ignoresText{1}, ignoresText{2})
	assert.ErrorContains(t, errorOf(scanCells[checksBytes](datatable.TypeJSON, false, "{}")), "cannot unmarshal object")
}

func TestScanFillsEmbeddedPointers(t *testing.T) {
	type Key struct{ ID int }
	type Row struct {
		*Key
		*datatable.Decimal // a cell, since a column has its name
	}
	type record struct{ *Row }
	prices := decimals(t, "1.5", "2.5")
	source := func() *datatable.Table {
		return scanSource(datatable.Schema{{Name: "id", Type: datatable.TypeInt}, {Name: "decimal", Type: datatable.TypeBigDecimal}},
			datatable.Values([]int32{1, 2}), datatable.Values(prices))
	}
	got, err := scanAll[record](source())
	require.NoError(t, err)
	assert.Equal(t, []record{{&Row{&Key{1}, &prices[0]}}, {&Row{&Key{2}, &prices[1]}}}, got)

	type Cycle struct {
		*Cycle
		ID int
	}
	assert.ErrorContains(t, errorOf(scanAll[Cycle](source())), `no column "Cycle"`)
}
