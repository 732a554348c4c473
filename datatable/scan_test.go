package datatable_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
)

func scanSource(schema datatable.Schema, vectors ...datatable.Vector) *datatable.Table {
	b := datatable.NewBuilder(context.Background(), schema, datatable.Options{})
	_ = b.AppendColumns(vectors...) // Finish reports its error
	buf, err := b.Finish()
	if err != nil {
		log.Panic(err)
	}
	defer buf.Release()
	table, err := datatable.Decode(buf)
	if err != nil {
		log.Panic(err)
	}
	return table
}

// scanAll releases the table first, to show that the records do not need it.
func scanAll[T any](table *datatable.Table) (all []T, failure error) {
	defer table.Release()
	for record, err := range datatable.Scan[T](table) {
		failure = errors.Join(failure, err)
		if err == nil {
			all = append(all, record)
		}
	}
	return all, failure
}

// scanCells reads the values, and then a null if asked, into a field of type F.
func scanCells[F any, V datatable.Value](typ datatable.Type, null bool, values ...V) (fields []F, err error) {
	nulls := make([]bool, len(values))
	if null {
		values, nulls = append(values, values[0]), append(nulls, true)
	}
	records, err := scanAll[struct{ V F }](scanSource(datatable.Schema{{Name: "v", Type: typ}}, datatable.Values(values).WithNulls(nulls)))
	for _, record := range records {
		fields = append(fields, record.V)
	}
	return fields, err
}

func scansAs[F any, V datatable.Value](t *testing.T, typ datatable.Type, values []V, want ...F) {
	t.Helper()
	got, err := scanCells[F](typ, len(want) > len(values), values...)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

// A scanLog keeps all that it is given, so it shows any state left from an earlier row.
type scanLog []any

func (l *scanLog) Scan(v any) error {
	if v == "bad" {
		return errors.ErrUnsupported
	}
	*l = append(*l, v)
	return nil
}

func TestScanFieldTypes(t *testing.T) {
	databuffertest.CheckLeaks(t)
	type label string
	noon := time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC)
	prices := []datatable.Decimal{{Unscaled: big.NewInt(150), Scale: 2}, {Unscaled: big.NewInt(-7), Scale: -2}}

	scansAs(t, datatable.TypeInt, []int32{-1, 2}, -1, 2)
	scansAs[uint8](t, datatable.TypeLong, []int64{255}, 255)
	scansAs(t, datatable.TypeFloat, []float32{0.5}, 0.5)
	scansAs(t, datatable.TypeBoolean, []bool{true, false}, true, false)
	scansAs[label](t, datatable.TypeString, []string{"a"}, "a")
	scansAs(t, datatable.TypeJSON, []string{"{}"}, json.RawMessage("{}"), nil)
	scansAs(t, datatable.TypeBytes, [][]byte{{1}, {2}, nil}, []byte{1}, []byte{2}, []byte{}, nil)
	scansAs(t, datatable.TypeUUID, []datatable.UUID{{1}}, [16]byte{1})
	scansAs(t, datatable.TypeUUID, []datatable.UUID{{1}}, "01000000-0000-0000-0000-000000000000")
	scansAs(t, datatable.TypeMap, []datatable.Map{{"k": []byte("1")}}, datatable.Map{"k": []byte("1")}, nil)

	scansAs(t, datatable.TypeTimestamp, []time.Time{noon}, noon)
	scansAs(t, datatable.TypeTimestamp, []time.Time{noon}, noon.UnixMilli())
	scansAs(t, datatable.TypeString, []string{"2024-02-29T12:00:00.000001Z"}, noon.Add(time.Microsecond))
	scansAs(t, datatable.TypeBigDecimal, prices, prices...)
	scansAs(t, datatable.TypeBigDecimal, prices, "1.50", "-700")
	rats, err := scanCells[*big.Rat](datatable.TypeBigDecimal, true, prices...)
	require.NoError(t, err)
	assert.Equal(t, "[3/2 -700/1 <nil>]", fmt.Sprint(rats))

	scansAs(t, datatable.TypeLong, []int64{1, 2}, new(1), new(2), nil)
	scansAs(t, datatable.TypeLong, []int64{0}, sql.Null[int]{Valid: true}, sql.Null[int]{})
	scansAs(t, datatable.TypeTimestamp, []time.Time{noon}, sql.NullTime{Time: noon, Valid: true}, sql.NullTime{})
	scansAs(t, datatable.TypeBigDecimal, prices, scanLog{"1.50"}, scanLog{"-700"}, scanLog{nil})
	scansAs(t, datatable.TypeTimestamp, []time.Time{noon}, &scanLog{noon}, nil)

	scansAs(t, datatable.TypeIntArray, [][]int32{{1, 2}, {3}, nil}, []int{1, 2}, []int{3}, []int{}, nil)
	scansAs(t, datatable.TypeStringArray, [][]string{{"a"}, {"b"}, nil}, []string{"a"}, []string{"b"}, []string{}, nil)

	unknown, err := scanAll[struct{ V *string }](scanSource(datatable.Schema{{Name: "v", Type: datatable.TypeUnknown}}, datatable.Nulls(1)))
	require.NoError(t, err)
	assert.Equal(t, []struct{ V *string }{{}}, unknown)
}

func TestScanErrorsNameTheColumn(t *testing.T) {
	databuffertest.CheckLeaks(t)
	type endless *endless
	for want, err := range map[string]error{
		`row 1, column 0 ("v"), field V: the cell is null`:                           errorOf(scanCells[string](datatable.TypeString, true, "a")),
		`row 1, column 0 ("v"), field V: 128 does not fit int8`:                      errorOf(scanCells[int8](datatable.TypeInt, false, int32(1), 128)),
		`column 0 ("v"), field V: -1 does not fit uint64`:                            errorOf(scanCells[*uint64](datatable.TypeLong, false, int64(-1))),
		`column 0 ("v"), field V: "soon" is not a time`:                              errorOf(scanCells[time.Time](datatable.TypeString, false, "soon")),
		`column 0 ("v"), field V: unsupported operation`:                             errorOf(scanCells[scanLog](datatable.TypeString, false, "bad")),
		`column 0 ("v") is LONG, and cannot be read into field V, of type time.Time`: errorOf(scanCells[time.Time](datatable.TypeLong, false, int64(1))),
		`is TIMESTAMP, and cannot be read into field V, of type time.Duration`:       errorOf(scanCells[time.Duration](datatable.TypeTimestamp, false, int64(1))),
		`is TIMESTAMP, and cannot be read into field V, of type *time.Duration`:      errorOf(scanCells[*time.Duration](datatable.TypeTimestamp, false, int64(1))),
		`column 0 ("v"), field V: converting driver.Value type string ("one")`:       errorOf(scanCells[sql.NullInt64](datatable.TypeString, false, "one")),
		`"10001-02-29T00:00:00Z" is not a time`:                                      errorOf(scanCells[time.Time](datatable.TypeString, false, "10001-02-29T00:00:00Z")),
		`"24-02-01T00:00:00Z" is not a time`:                                         errorOf(scanCells[time.Time](datatable.TypeString, false, "24-02-01T00:00:00Z")),
		`of type datatable_test.endless`:                                             errorOf(scanCells[endless](datatable.TypeString, false, "1")),
	} {
		assert.ErrorContains(t, err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestScanMatchesNames(t *testing.T) {
	databuffertest.CheckLeaks(t)
	numbered := func(names ...string) *datatable.Table {
		var schema datatable.Schema
		var vectors []datatable.Vector
		for i, name := range names {
			schema = append(schema, datatable.Column{Name: name, Type: datatable.TypeInt})
			vectors = append(vectors, datatable.Values([]int32{int32(i)}))
		}
		return scanSource(schema, vectors...)
	}
	type key struct{ UserID int }
	type record struct {
		key
		N       int
		Count   int `table:"count(*)"`
		Skipped int `table:"-"`
		_       int
	}
	got, err := scanAll[record](numbered("extra", "count(*)", "n", "N", "user_id"))
	require.NoError(t, err)
	assert.Equal(t, []record{{key: key{4}, N: 3, Count: 1}}, got)

	assert.ErrorContains(t, errorOf(scanAll[key](numbered("id", "n"))), `no column "UserID" for field UserID; the table has "id", "n"`)
	assert.ErrorContains(t, errorOf(scanAll[key](numbered("user_id", "userId"))), `both column 0 ("user_id") and column 1 ("userId")`)
	assert.ErrorContains(t, errorOf(scanAll[*key](numbered("UserID"))), "needs a struct")

	got, err = scanAll[record](scanSource(datatable.Schema{{Name: "*", Type: datatable.TypeString}}, datatable.Nulls(0)))
	require.NoError(t, err)
	assert.Empty(t, got)
}

func TestScanAllocatesNothingPerRow(t *testing.T) {
	const rows = 20_000
	longs := datatable.Values(make([]int64, rows))
	table := scanSource(datatable.Schema{
		{Name: "id", Type: datatable.TypeLong}, {Name: "at", Type: datatable.TypeTimestamp},
		{Name: "city", Type: datatable.TypeString}, {Name: "price", Type: datatable.TypeDouble},
	}, longs, longs, datatable.Dictionary([]string{"Oslo"}, make([]int32, rows)), datatable.Values(make([]float64, rows)))
	defer table.Release()
	allocs := testing.AllocsPerRun(3, func() {
		for _, err := range datatable.Scan[struct {
			ID    int
			At    time.Time
			City  sql.NullString
			Price float64
		}](table) {
			if err != nil {
				t.Fatal(err)
			}
		}
	})
	assert.Less(t, allocs, rows/100.0)
}

func ExampleScan() {
	table := scanSource(datatable.Schema{{Name: "order_id", Type: datatable.TypeLong}, {Name: "city", Type: datatable.TypeString}},
		datatable.Values([]int64{1, 2}), datatable.Values([]string{"Oslo", ""}).WithNulls([]bool{false, true}))
	defer table.Release()

	type order struct {
		ID   int `table:"order_id"`
		City sql.Null[string]
	}
	for o, err := range datatable.Scan[order](table) {
		fmt.Println(o.ID, o.City, err)
	}
	// Output:
	// 1 {Oslo true} <nil>
	// 2 { false} <nil>
}
