package datatable_test

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
)

type Audit struct{ Editor *string }

type upper struct{ text string }

func (u upper) Value() (driver.Value, error) { return strings.ToUpper(u.text), nil }

func (u *upper) Scan(v any) error {
	u.text = strings.ToLower(v.(string))
	return nil
}

type everything struct {
	ID      int64 `table:"order_id"`
	Small   int8
	Count   int
	Huge    uint64
	Ratio   float32
	Name    string
	Placed  time.Time
	Due     *time.Time `logical:"date"`
	Wait    time.Duration
	Total   datatable.Decimal128 `logical:"decimal(15,2)"`
	Coupon  sql.Null[int32]
	Blob    []byte
	Sizes   []int
	Raw     json.RawMessage
	Address struct{ City string }
	Grid    [][]int
	Code    upper
	Skipped chan int `table:"-"`
	*Audit
}

// written returns the table that write makes.
func written(t *testing.T, write func(open func(datatable.Schema) *builder) error) (*datatable.Table, error) {
	var b *builder
	err := write(func(schema datatable.Schema) *builder {
		b = datatable.NewBuilder(t.Context(), schema, datatable.Options{})
		t.Cleanup(b.Release)
		return b
	})
	if err != nil {
		return nil, err
	}
	return mustDecode(t, finish(t, b)), nil
}

func writeSlice[T any](t *testing.T, rows ...T) (*datatable.Table, error) {
	return written(t, func(open func(datatable.Schema) *builder) error { return datatable.WriteSlice(open, rows) })
}

func TestStructsComeBackUnchanged(t *testing.T) {
	databuffertest.CheckLeaks(t)
	at := time.Date(2024, 2, 29, 1, 2, 3, 4, time.UTC)
	want := []everything{{
		ID: 1, Small: -8, Count: 3, Huge: math.MaxUint64, Ratio: 0.1, Name: "é", Placed: at, Due: new(at.Truncate(24 * time.Hour)), Wait: -1,
		Total: datatable.NewDecimal128(1999, 2), Coupon: sql.Null[int32]{V: 5, Valid: true}, Blob: []byte{}, Sizes: []int{1}, Raw: json.RawMessage(`{ "a": "<" }`),
		Address: struct{ City string }{"Oslo"}, Grid: [][]int{{1}, nil}, Code: upper{"x"}, Audit: &Audit{new("ed")},
	}, {Placed: at, Total: datatable.NewDecimal128(0, 2), Audit: &Audit{}}}
	table, err := writeSlice(t, want...)
	require.NoError(t, err)
	var got []everything
	for row, err := range datatable.Scan[everything](table) {
		require.NoError(t, err)
		got = append(got, row)
	}
	assert.Equal(t, want, got)

	var described []string
	for _, c := range table.Schema() {
		described = append(described, c.Name+" "+c.TypeName()+map[bool]string{false: "?"}[c.NotNull])
	}
	assert.Equal(t, "order_id LONG, Small int8, Count LONG, Huge uint64, Ratio FLOAT, Name STRING, Placed timestamp(ns,UTC), Due date?, Wait duration(ns), "+
		"Total decimal(15,2), Coupon INT?, Blob BYTES?, Sizes LONG_ARRAY?, Raw JSON?, Address JSON, Grid JSON?, Code STRING?, Editor STRING?", strings.Join(described, ", "))

	empty, err := writeSlice[*everything](t)
	require.NoError(t, err)
	assert.Equal(t, table.Schema(), empty.Schema())
}

func TestFieldsBehindANilPointerAreNull(t *testing.T) {
	type Inner struct{ N int64 }
	type Outer struct{ *Inner }
	type row struct{ *Outer }
	table, err := writeSlice(t, &row{&Outer{&Inner{7}}}, &row{}, &row{&Outer{}})
	require.NoError(t, err)
	rows, err := datatable.ReadRows(table)
	require.NoError(t, err)
	var got [][]any
	for _, row := range rows.All() {
		got = append(got, row)
	}
	assert.Equal(t, [][]any{{int64(7)}, {nil}, {nil}}, got)
}

func failsWith[T any](t *testing.T, row T, cause string) {
	t.Helper()
	_, err := writeSlice(t, row)
	require.ErrorContains(t, err, cause)
}

func TestStructsThatCannotBeWrittenNameTheCause(t *testing.T) {
	databuffertest.CheckLeaks(t)
	failsWith(t, 7, "must be a struct")
	failsWith(t, (*Audit)(nil), "a nil pointer")
	failsWith(t, struct{ F func() }{}, "field F of struct { F func() }: no column holds a func()")
	failsWith(t, struct{ At time.Time }{}, `("At"): the year 1 does not fit in 64 bits of nanoseconds; give the column`)
	failsWith(t, struct{ M map[string]float64 }{map[string]float64{"": math.NaN()}}, `("M"): json: unsupported value`)
	failsWith(t, struct {
		S string `logical:"date"`
	}{}, "a string cannot be written as a date")
	failsWith(t, struct {
		A int
		B int `table:"A"`
	}{}, `the name "A" too`)
}

func TestIteratorsStopAtTheFirstError(t *testing.T) {
	type row struct{ Text string }
	failure := errors.New("no more")
	_, err := written(t, func(open func(datatable.Schema) *builder) error {
		return datatable.WriteSeq2(open, func(yield func(row, error) bool) { _ = yield(row{}, nil) && yield(row{}, failure) })
	})
	require.ErrorIs(t, err, failure)

	_, err = written(t, func(open func(datatable.Schema) *builder) error {
		return datatable.WriteSeq(open, func(yield func(row) bool) { assert.False(t, yield(row{"\xff"})) })
	})
	require.ErrorContains(t, err, "not valid UTF-8")

	table, err := written(t, func(open func(datatable.Schema) *builder) error {
		return datatable.WriteSeq(open, slices.Values([]row{{"a"}, {"b"}}))
	})
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, readAll[string](t, table, 0))
}

func TestStructsAreRefusedByABuilderOfOtherTypes(t *testing.T) {
	type row struct {
		ID    int64
		Price float64
	}
	for _, types := range [][]datatable.Type{{datatable.TypeLong}, {datatable.TypeLong, datatable.TypeBytes}, {datatable.TypeInt, datatable.TypeInt}} {
		open := func(datatable.Schema) *builder { return newBuilder(t, datatable.Options{}, types...) }
		require.ErrorContains(t, datatable.WriteSlice(open, []row{{1, 2}}), "do not have the types", types)
		require.ErrorContains(t, datatable.WriteSeq(open, slices.Values([]row{{1, 2}})), "do not have the types", types)
	}
}
