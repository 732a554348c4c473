package sqlitedb_test

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/cmd/tablewire/internal/sqlitedb"
	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable/param"
	"github.com/tablewire/tablewire/sched"
)

// binding returns a server whose every request has params.
func binding(t *testing.T, limits sqlitedb.Limits, params *[]param.Param) server {
	path, _ := create(t, "CREATE TABLE t AS "+endless+"SELECT i FROM n LIMIT 100000")
	db, err := sqlitedb.Open(t.Context(), path, limits)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	runner, err := sched.New(sched.HandlerFunc(func(ctx context.Context, req *sched.Request, res *sched.Result) error {
		return db.Handle(ctx, &sched.Request{Query: req.Query, Params: *params}, res)
	}), sched.Config{})
	require.NoError(t, err)
	return server{runner, t}
}

func TestParamsAreBound(t *testing.T) {
	var params []param.Param
	s := binding(t, sqlitedb.DefaultLimits(), &params)
	decimal := func(text string) param.Value {
		v, err := param.Parse(param.KindDecimal, text)
		require.NoError(t, err)
		return v
	}
	for value, want := range map[param.Value]string{
		param.Null(): "NULL", param.Bool(true): "1", param.Int(math.MaxInt64): "9223372036854775807", param.Float(0.5): "0.5",
		param.Text("'; --"): "'''; --'", param.Text(""): "''", param.Bytes(nil): "X''", param.Bytes([]byte{0, 255}): "X'00FF'",
		param.Time(time.Unix(1, 5e8)): "'1970-01-01 00:00:01.5'", decimal("12.50"): "12.5", decimal("0.00"): "0.0", decimal("9007199254740993.0"): "9007199254740993",
	} {
		params = param.Positional(value)
		s.expect("SELECT quote(?)", "STRING", `"`+want+`"`)
	}
	for _, changed := range []param.Value{param.Float(math.NaN()), decimal("0.12345678901234567890123"), decimal("1E+400"), decimal("1E-400")} {
		params = param.Positional(changed)
		_, err := s.ask("SELECT ?")
		require.ErrorIs(t, err, sched.ErrBadRequest, changed)
	}

	params = append(param.Positional(param.Int(1), param.Int(2)), param.Named("n", param.Int(3)))
	for _, query := range []string{"SELECT @n, ?, :n, ?", "SELECT $n, $1, $n, $2", "SELECT 3 + 0 * ?2, ?1, :n, ?2"} {
		s.expect(query, "LONG LONG LONG LONG", "3 1 3 2")
	}
	s.expectError("SELECT ?, ?, :m", 150, `no value for "m"`)
	s.expectError("SELECT ?, ?, ?, :n", 150, `no value for "3"`)
	_, err := s.ask("SELECT ?, :n")
	require.ErrorContains(t, err, `no placeholder for the parameter "2"`)

	params = param.Positional(param.Int(1))
	lines, err := s.ask("SELECT i, i, i, i FROM t WHERE i > ?") // long enough to be run twice
	require.NoError(t, err)
	assert.Len(t, lines, 100000)
}

func TestTotalMemory(t *testing.T) {
	limits := sqlitedb.DefaultLimits()
	limits.TotalMemory = 32 << 20
	s := binding(t, limits, new([]param.Param))
	const large = "SELECT length(randomblob(20000000))"
	s.expect(large, "LONG", "20000000")
	s.expectError("SELECT length(randomblob(40000000))", 245, "more memory than 32 MiB")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var streams []*sched.Future
	for i := range 4 {
		begun := make(chan struct{})
		streams = append(streams, s.SubmitResponse(ctx, &sched.Request{Query: endless + "SELECT zeroblob(50000) FROM n", Sink: func(ctx context.Context, block *databuffer.Buffer) error {
			block.Release()
			close(begun)
			<-ctx.Done()
			return ctx.Err()
		}}))
		<-begun
		if i == 0 {
			s.expectError(large, 245, "too little of SQLite's memory")
		}
	}
	_, err := s.ask("SELECT 1")
	require.ErrorIs(t, err, sched.ErrResourceLimit)
	cancel()
	for _, stream := range streams {
		_, err := stream.Wait(t.Context())
		require.ErrorIs(t, err, context.Canceled)
	}
	s.expect(large, "LONG", "20000000") // the idle connections give way
}
