package flightserver_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
)

// A spy sees each segment of the bodies that gRPC is given.
type spy struct {
	grpc.ServerStream
	see func(segment []byte)
}

func (s spy) SendMsg(m any) error {
	for segment := range m.(*grpcstream.Message).Payload.BorrowSegments() {
		s.see(segment)
	}
	return s.ServerStream.SendMsg(m)
}

func TestABatchGoesOutWithoutACopyAndIsThenReleased(t *testing.T) {
	const rows = 600_000 // over the client's limit for a message
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	var values atomic.Pointer[[]byte]
	var sent, shared atomic.Int64
	client, _ := serve(t, new(flightserver.Service), func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		b := array.NewRecordBuilder(mem, arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil))
		defer b.Release()
		b.Field(0).(*array.Int64Builder).AppendValues(make([]int64, rows), nil)
		batch := b.NewRecordBatch()
		defer batch.Release()
		values.Store(new(batch.Column(0).Data().Buffers()[1].Bytes()))
		return arrowtable.Write(res, batch)
	}, grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
		return next(service, spy{stream, func(segment []byte) {
			if own, at := *values.Load(), int(shared.Load()); at < len(own) && &segment[0] == &own[at] {
				shared.Add(int64(len(segment)))
			}
			sent.Add(int64(len(segment)))
		}})
	}))
	ask := func(key, value string) ([]string, error) {
		sent.Store(0)
		shared.Store(0)
		defer func() {
			assert.Eventually(t, func() bool { return mem.CurrentAlloc() == 0 }, time.Minute, time.Millisecond)
		}()
		return fetch(metadata.AppendToOutgoingContext(t.Context(), key, value), client, []byte("q"))
	}

	got, err := ask("tablewire-priority", "low")
	require.NoError(t, err)
	assert.Len(t, got, rows)
	assert.EqualValues(t, 8*rows, shared.Load())

	for _, compression := range []string{"zstd", "lz4"} {
		got, err := ask("tablewire-compression", compression)
		require.NoError(t, err)
		assert.Len(t, got, rows)
		assert.Less(t, sent.Load(), int64(rows))
	}

	_, err = ask("tablewire-maxServerResponseSizeBytes", "2000000")
	assertStatus(t, err, codes.FailedPrecondition, "too_large")
}

func TestAResultWithNoBatchHasItsReadersSchema(t *testing.T) {
	var fields []arrow.Field
	for _, values := range []arrow.DataType{arrow.BinaryTypes.LargeString, arrow.BinaryTypes.StringView, arrow.FixedWidthTypes.Boolean} {
		encoded := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint32, ValueType: values}
		fields = append(fields, arrow.Field{Name: "plain", Type: encoded}, arrow.Field{Name: "nested", Type: arrow.ListOf(encoded)})
	}
	schema := arrow.NewSchema(fields, nil)
	client, _ := serve(t, new(flightserver.Service), func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		reader, err := array.NewRecordReader(schema, nil)
		if err != nil {
			return err
		}
		defer reader.Release()
		return arrowtable.WriteAll(res, reader)
	})
	reader, err := client.DoGet(t.Context(), &flight.Ticket{Ticket: []byte("q")})
	require.NoError(t, err)
	defer reader.Release()
	assert.True(t, schema.Equal(reader.Schema()), reader.Schema())
	assert.False(t, reader.Next())
	assert.NoError(t, reader.Err())
}

func TestMessagesThatWaitForEachOthersMemoryAreAllSent(t *testing.T) {
	const clients, rounds = 4, 8
	b := array.NewRecordBuilder(memory.NewGoAllocator(), arrow.NewSchema([]arrow.Field{{Name: "s", Type: arrow.BinaryTypes.String}}, nil))
	b.Field(0).(*array.StringBuilder).Append(strings.Repeat("x", 7<<19))
	batch := b.NewRecordBatch()
	// Every stream's reservation fits, and one message beyond them.
	g, err := gate.New(gate.Config{Limits: gate.Limits{Permits: clients, Memory: 12 << 20}})
	require.NoError(t, err)
	var begun sync.WaitGroup
	begun.Add(clients)
	client, _ := serveWith(t, new(flightserver.Service), sched.Config{Gate: g}, func(_ context.Context, _ *sched.Request, res *sched.Result) (err error) {
		begun.Done()
		begun.Wait()
		for range rounds {
			err = arrowtable.Write(res, batch) // the first error stays
		}
		return err
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var all sync.WaitGroup
	for range clients {
		all.Go(func() {
			rows, err := fetch(ctx, client, []byte("q"))
			assert.NoError(t, err)
			assert.Equal(t, rounds, len(rows))
		})
	}
	all.Wait()
	assert.Eventually(t, func() bool { return len(g.Requests()) == 0 }, time.Minute, time.Millisecond, "every charge is refunded")
}
