package sched_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

var partSchema = datatable.Schema{{Name: "part", Type: datatable.TypeLong}}

// collectPieces runs handle with small blocks, and returns any blocks, then the future's buffer.
func collectPieces(t *testing.T, req sched.Request, stream bool, handle func(*sched.Result) error) (pieces [][]byte, _ error) {
	runner, err := sched.New(sched.HandlerFunc(func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		return handle(res)
	}), sched.Config{BlockBytes: 1 << 10, Parts: 3, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	keep := func(_ context.Context, piece *databuffer.Buffer) error {
		defer piece.Release()
		pieces = append(pieces, piece.Bytes())
		return nil
	}
	if stream {
		req.Sink = keep
	}
	last, err := runner.Process(t.Context(), &req)
	if last != nil {
		_ = keep(t.Context(), last)
	}
	return pieces, err
}

func inParts(parts, each int, then func(part int, rows *datatable.Builder) error) func(*sched.Result) error {
	return func(res *sched.Result) error {
		_ = res.Parallel(partSchema, parts, func(_ context.Context, part int, rows *datatable.Builder) error {
			for range each {
				rows.Long(int64(part))
				_ = rows.EndRow()
			}
			return then(part, rows)
		})
		return nil // ignoring errors must not hide them
	}
}

func nothingMore(int, *datatable.Builder) error { return nil }

func TestParallelKeepsEveryRowAndTheSchema(t *testing.T) {
	databuffertest.CheckLeaks(t)
	for _, stream := range []bool{false, true} {
		for _, c := range []struct{ parts, each int }{{0, 0}, {4, 0}, {1, 1}, {7, 1000}} {
			pieces, err := collectPieces(t, sched.Request{}, stream, inParts(c.parts, c.each, nothingMore))
			require.NoError(t, err)
			rows := 0
			for i, piece := range pieces {
				buf := databuffer.Wrap(piece)
				table, err := datatable.Decode(buf)
				require.NoError(t, err)
				assert.Equal(t, !stream || i < len(pieces)-1, table.HasSchema())
				rows += table.Rows()
				table.Release()
				buf.Release()
			}
			assert.Equal(t, c.parts*c.each, rows)
		}
	}
}

func TestOneFailedPartFailsTheRequest(t *testing.T) {
	databuffertest.CheckLeaks(t)
	for message, fail := range map[string]func(*datatable.Builder) error{
		"^failed: no shard$": func(*datatable.Builder) error { return errors.New("no shard") },
		"^internal: [^\n]*$": func(*datatable.Builder) error { panic("secret") },
		"^failed: .*part":    func(rows *datatable.Builder) error { rows.String("a wrong type"); return nil },
		"^failed: .*row":     func(rows *datatable.Builder) error { rows.Long(1); return nil },
	} {
		for _, stream := range []bool{false, true} {
			_, err := collectPieces(t, sched.Request{}, stream, inParts(5, 1000, func(part int, rows *datatable.Builder) error {
				if part == 3 {
					return fail(rows)
				}
				return nil
			}))
			require.Error(t, err, message)
			assert.Regexp(t, message, sched.ExceptionFor(err).Message)
			assert.NotContains(t, sched.ExceptionFor(err).Message, "secret")
		}
	}
}

func TestAResponseEqualToTheLimitPassesHoweverItIsMade(t *testing.T) {
	databuffertest.CheckLeaks(t)
	for name, handle := range map[string]func(*sched.Result) error{
		"one part":   inParts(1, 10, nothingMore),
		"many parts": inParts(5, 1000, nothingMore),
		"buffers":    inBuffers(3000, 0, 5),
	} {
		pieces, err := collectPieces(t, sched.Request{}, false, handle)
		require.NoError(t, err)
		size := int64(len(pieces[0]))
		_, err = collectPieces(t, sched.Request{MaxResponseBytes: size}, false, handle)
		assert.NoError(t, err, name)
		for _, limit := range []int64{size - 1, 1} {
			for _, stream := range []bool{false, true} {
				_, err = collectPieces(t, sched.Request{MaxResponseBytes: limit}, stream, handle)
				assert.ErrorIs(t, err, datatable.ErrTooLarge, name)
			}
		}
	}
}

func inBuffers(sizes ...int) func(*sched.Result) error {
	return func(res *sched.Result) error {
		for _, size := range sizes {
			var w databuffer.Writer
			_, _ = w.Write(make([]byte, size))
			buf := w.Finish()
			_ = res.Buffer(buf)
			buf.Release()
		}
		return nil
	}
}

func TestBuffersAndRowsDoNotMix(t *testing.T) {
	databuffertest.CheckLeaks(t)
	rows, buffers := inParts(2, 500, nothingMore), inBuffers(3000)
	for _, order := range [][2]func(*sched.Result) error{{rows, buffers}, {buffers, rows}} {
		for _, stream := range []bool{false, true} {
			_, err := collectPieces(t, sched.Request{}, stream, func(res *sched.Result) error {
				return errors.Join(order[0](res), order[1](res))
			})
			assert.ErrorContains(t, err, "both with a Buffer and with a table")
		}
	}
}
