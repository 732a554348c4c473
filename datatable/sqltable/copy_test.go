package sqltable_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/datatable/sqltable"
)

// A result is a driver whose every query gives one column, "c". An error among
// its values is returned in place of that row.
type result struct {
	driver.Conn
	declared string
	values   []any
	read     int
	onRead   func()
}

func (r *result) Connect(context.Context) (driver.Conn, error) { return r, nil }
func (*result) Driver() driver.Driver                          { return nil }
func (*result) Close() error                                   { return nil }
func (*result) Columns() []string                              { return []string{"c"} }
func (r *result) ColumnTypeDatabaseTypeName(int) string        { return r.declared }

func (r *result) QueryContext(context.Context, string, []driver.NamedValue) (driver.Rows, error) {
	return r, nil
}

func (r *result) Next(dest []driver.Value) error {
	if r.onRead != nil {
		r.onRead()
	}
	if r.read == len(r.values) {
		return io.EOF
	}
	dest[0] = r.values[r.read]
	r.read++
	err, _ := dest[0].(error)
	return err
}

func (r *result) query(t *testing.T) (*sql.Rows, error) {
	db := sql.OpenDB(r)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db.QueryContext(t.Context(), "")
}

// copyOf returns the column's type and cells after a trip through a table.
func copyOf(ctx context.Context, t *testing.T, r *result, options sqltable.Options) (datatable.Type, []any, error) {
	rows, err := r.query(t)
	require.NoError(t, err)
	var b *datatable.Builder
	err = sqltable.Copy(ctx, rows, func(schema datatable.Schema) *datatable.Builder {
		b = datatable.NewBuilder(ctx, schema, datatable.Options{})
		t.Cleanup(b.Release)
		return b
	}, options)
	if err != nil {
		return 0, nil, err
	}
	buf, err := b.Finish()
	require.NoError(t, err)
	defer buf.Release()
	table, err := datatable.Decode(buf)
	require.NoError(t, err)
	defer table.Release()

	columnType := table.Schema()[0].Type
	return columnType, map[datatable.Type]func(*testing.T, *datatable.Table) []any{
		datatable.TypeInt: cells[int32], datatable.TypeLong: cells[int64],
		datatable.TypeFloat: cells[float32], datatable.TypeDouble: cells[float64],
		datatable.TypeBoolean: cells[bool], datatable.TypeTimestamp: cells[int64],
		datatable.TypeString: cells[string], datatable.TypeJSON: cells[string], datatable.TypeBytes: cells[[]byte],
		datatable.TypeUUID: cells[datatable.UUID], datatable.TypeBigDecimal: cells[datatable.Decimal],
		datatable.TypeIntArray: cells[[]int32], datatable.TypeStringArray: cells[[]string],
	}[columnType](t, table), nil
}

func cells[T datatable.Value](t *testing.T, table *datatable.Table) (all []any) {
	reader, err := datatable.Read[T](table, 0)
	require.NoError(t, err)
	for row, v := range reader.All() {
		all = append(all, v)
		if reader.IsNull(row) {
			all[row] = nil
		}
	}
	return all
}

func fixed(t datatable.Type) sqltable.Options {
	return sqltable.Options{Type: func(*sql.ColumnType) datatable.Type { return t }}
}

func TestValuesDecideTheType(t *testing.T) {
	databuffertest.CheckLeaks(t)
	noon := time.Date(2024, 2, 29, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		declared string
		values   []any
		wantType datatable.Type
		want     []any
	}{
		"integers":        {"TEXT", []any{nil, int64(math.MinInt64)}, datatable.TypeLong, []any{nil, int64(math.MinInt64)}},
		"with reals":      {"NUMERIC", []any{int64(1 << 53), 2.5}, datatable.TypeDouble, []any{float64(1 << 53), 2.5}},
		"past 2^53":       {"", []any{int64(1<<53 + 1), 2.5}, datatable.TypeString, []any{"9007199254740993", "2.5"}},
		"with text":       {"INT", []any{int64(7), 7.0, "007", ""}, datatable.TypeString, []any{"7", "7.0", "007", ""}},
		"extreme reals":   {"", []any{"", 1e20, 1.5e-7, math.Inf(1)}, datatable.TypeString, []any{"", "1.0e+20", "1.5e-07", "Inf"}},
		"not UTF-8":       {"TEXT", []any{"a", "caf\xe9"}, datatable.TypeBytes, []any{[]byte("a"), []byte("caf\xe9")}},
		"with a blob":     {"TEXT", []any{int64(1), []byte{0}}, datatable.TypeBytes, []any{[]byte("1"), []byte{0}}},
		"booleans":        {"", []any{true, nil}, datatable.TypeBoolean, []any{true, nil}},
		"milliseconds":    {"", []any{noon}, datatable.TypeTimestamp, []any{noon.UnixMilli()}},
		"microseconds":    {"", []any{noon.Add(time.Microsecond)}, datatable.TypeString, []any{"2024-02-29T12:00:00.000001Z"}},
		"odd offset":      {"", []any{noon.In(time.FixedZone("LMT", 1172)), ""}, datatable.TypeString, []any{"2024-02-29T12:00:00Z", ""}},
		"narrow Go types": {"", []any{int32(3), float32(0.5)}, datatable.TypeDouble, []any{3.0, 0.5}},
		"unsigned":        {"", []any{uint64(math.MaxUint64)}, datatable.TypeString, []any{"18446744073709551615"}},
		"only nulls":      {"unsigned big int", []any{nil}, datatable.TypeLong, []any{nil}},
		"no rows":         {"FLOAT(24)", nil, datatable.TypeDouble, nil},
		"no declaration":  {"", nil, datatable.TypeString, nil},
		"INT in a word":   {"INTERVAL", nil, datatable.TypeString, nil},
	} {
		gotType, got, err := copyOf(t.Context(), t, &result{declared: c.declared, values: c.values}, sqltable.Options{})
		require.NoError(t, err, name)
		assert.Equal(t, c.wantType, gotType, name)
		assert.Equal(t, c.want, got, name)
	}
}

func TestRealsAsTextReadBackExactly(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		v := rapid.Float64().Draw(rt, "v")
		_, got, err := copyOf(t.Context(), t, &result{values: []any{v, "text"}}, sqltable.Options{})
		require.NoError(rt, err)
		back, err := strconv.ParseFloat(got[0].(string), 64)
		require.NoError(rt, err)
		require.Equal(rt, math.Float64bits(v), math.Float64bits(back))
	})
}

func TestLateValues(t *testing.T) {
	databuffertest.CheckLeaks(t)
	for _, c := range []struct {
		early, late any
		message     string
		replayed    datatable.Type
	}{
		{int64(1), 2.5, "a LONG column cannot hold the value 2.5; select it as CAST(... AS TEXT)", datatable.TypeDouble},
		{int64(1), math.Copysign(0, -1), "the value -0.0", datatable.TypeDouble},
		{int64(1), "12", `the text "12"`, datatable.TypeString},
		{0.5, int64(1<<53 + 1), "the value 9007199254740993", datatable.TypeString},
		{"a", "\xff", "not UTF-8; select it as CAST(... AS BLOB)", datatable.TypeBytes},
		{nil, []byte{0xff}, "a blob of 1 bytes", datatable.TypeBytes},
	} {
		values := append(slices.Repeat([]any{c.early}, 100), c.late)
		options := sqltable.Options{LookAheadBytes: 500}
		_, _, err := copyOf(t.Context(), t, &result{values: values}, options)
		var misfit *sqltable.ValueError
		require.ErrorAs(t, err, &misfit)
		require.ErrorContains(t, err, `row 100, column 0 ("c")`)
		require.ErrorContains(t, err, c.message)

		options.Replay = func() (*sql.Rows, error) { return (&result{values: values}).query(t) }
		gotType, got, err := copyOf(t.Context(), t, &result{values: values}, options)
		require.NoError(t, err)
		assert.Equal(t, c.replayed, gotType)
		assert.Len(t, got, len(values))
	}
}

func TestReplayIsLazyAndBounded(t *testing.T) {
	values := slices.Repeat([]any{int64(1)}, 1000)
	again := &result{values: values}
	options := sqltable.Options{ReplayBytes: 500, Replay: func() (*sql.Rows, error) { return again.query(t) }}
	_, _, err := copyOf(t.Context(), t, &result{values: values}, options)
	require.NoError(t, err)
	assert.Zero(t, again.read)

	options.LookAheadBytes = 1
	_, got, err := copyOf(t.Context(), t, &result{values: values}, options)
	require.NoError(t, err)
	assert.Equal(t, values, got)
	assert.Equal(t, 100, again.read)
}

func TestFixedTypes(t *testing.T) {
	databuffertest.CheckLeaks(t)
	id := datatable.UUID{15: 1}
	price, err := datatable.ParseDecimal("1.50")
	require.NoError(t, err)
	for _, c := range []struct {
		columnType         datatable.Type
		fits, want, misfit any
	}{
		{datatable.TypeInt, int64(-5), int32(-5), int64(1 << 31)},
		{datatable.TypeLong, 3.0, int64(3), 1e19},
		{datatable.TypeFloat, 0.5, float32(0.5), 0.1},
		{datatable.TypeDouble, int64(3), 3.0, "3"},
		{datatable.TypeBoolean, int64(1), true, int64(2)},
		{datatable.TypeTimestamp, time.UnixMilli(-7), int64(-7), time.UnixMicro(1)},
		{datatable.TypeJSON, []byte("{}"), "{}", []byte{0xff}},
		{datatable.TypeUUID, id.String(), id, "nonsense"},
		{datatable.TypeUUID, id[:], id, id[1:]},
		{datatable.TypeBigDecimal, "1.50", price, "NaN"},
	} {
		_, got, err := copyOf(t.Context(), t, &result{values: []any{c.fits, nil}}, fixed(c.columnType))
		require.NoError(t, err)
		assert.Equal(t, []any{c.want, nil}, got)

		source := &result{values: []any{c.misfit, c.fits}}
		_, _, err = copyOf(t.Context(), t, source, fixed(c.columnType))
		require.ErrorContains(t, err, "row 0, column 0", c.columnType)
		assert.Equal(t, 1, source.read, "no row is held back")
	}
	_, _, err = copyOf(t.Context(), t, &result{}, fixed(datatable.TypeMap))
	require.ErrorContains(t, err, "MAP is not supported")
}

func TestDriverErrorsAreNotAShorterResult(t *testing.T) {
	databuffertest.CheckLeaks(t)
	broken := errors.New("disk on fire")
	values := []any{"a", "b", "c", broken}
	for _, options := range []sqltable.Options{
		{},
		{LookAheadBytes: 1},
		{Wait: func(wait func() error) error { return wait() }},
		{LookAheadBytes: 1, Replay: func() (*sql.Rows, error) { return (&result{values: values}).query(t) }},
	} {
		_, _, err := copyOf(t.Context(), t, &result{values: values}, options)
		require.ErrorIs(t, err, broken)
	}
	_, _, err := copyOf(t.Context(), t, &result{values: []any{struct{}{}}}, sqltable.Options{})
	require.ErrorContains(t, err, "unsupported type")
}

func TestLookAheadIsCharged(t *testing.T) {
	values := slices.Repeat([]any{nil}, 10_000)
	small, large := &databuffer.Budget{Limit: 200 << 10}, &databuffer.Budget{Limit: 2 << 20}
	_, _, err := copyOf(databuffer.WithAccount(t.Context(), small), t, &result{values: values}, sqltable.Options{})
	require.ErrorIs(t, err, databuffer.ErrOverBudget)
	_, _, err = copyOf(databuffer.WithAccount(t.Context(), large), t, &result{values: values}, sqltable.Options{})
	require.NoError(t, err)
	assert.Zero(t, small.InUse()+large.InUse())
}
