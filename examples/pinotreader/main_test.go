package main

import (
	"context"
	"errors"
	"io"
	"math/big"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/sched"
)

var orders = datatable.Schema{
	{Name: "order_id", Type: datatable.TypeLong},
	{Name: "placed_at", Type: datatable.TypeTimestamp},
	{Name: "total", Type: datatable.TypeBigDecimal},
	{Name: "coupon", Type: datatable.TypeString},
	{Name: "tags", Type: datatable.TypeStringArray},
}

const segmentRows = 1000

// serveSegments answers as a Pinot server would, and reads options only from the SQL.
func serveSegments(_ context.Context, req *sched.Request, res *sched.Result) error {
	rows := res.Rows(orders)
	for _, segment := range req.Segments {
		if segment == "missing" {
			res.AddError(datatable.Exception{Code: datatable.CodeSegmentsMissing, Message: "1 segment is missing"})
			continue
		}
		for id := range int64(segmentRows) {
			rows.Long(id)
			if segment == "undated" {
				rows.Null()
			} else {
				rows.Timestamp(time.UnixMilli(id))
			}
			rows.Decimal(datatable.Decimal{Unscaled: big.NewInt(id * 10), Scale: 2})
			if id == 0 && strings.Contains(req.Query, `SET "enableNullHandling"='true';`) {
				rows.Null()
			} else {
				rows.String("SPRING")
			}
			rows.StringArray([]string{segment})
			if err := rows.EndRow(); err != nil {
				return err
			}
		}
	}
	res.SetMetadata("numDocsScanned", strconv.Itoa(segmentRows*len(req.Segments)))
	return nil
}

func start(t *testing.T, handler sched.HandlerFunc) (address string) {
	databuffertest.CheckLeaks(t)
	runner, err := sched.New(handler, sched.Config{BlockBytes: 16 << 10})
	require.NoError(t, err)
	server := grpc.NewServer(append(grpcstream.ServerTuning(), grpcstream.ServerOption())...)
	require.NoError(t, grpcstream.Register(server, runner))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func TestExport(t *testing.T) {
	var out strings.Builder
	statistics, err := export(t.Context(), start(t, serveSegments), []string{"a", "b"}, &out)
	require.NoError(t, err)
	assert.Equal(t, "2000", statistics["numDocsScanned"])
	lines := slices.Collect(strings.Lines(out.String()))
	require.Len(t, lines, 2*segmentRows)
	assert.Equal(t, `{"ID":0,"PlacedAt":"1970-01-01T00:00:00Z","Total":0.00,"Coupon":null,"Tags":["a"]}`+"\n", lines[0])
	assert.Equal(t, `{"ID":999,"PlacedAt":"1970-01-01T00:00:00.999Z","Total":99.90,"Coupon":"SPRING","Tags":["b"]}`+"\n", lines[1999])
}

func TestFailuresAreNotAShorterExport(t *testing.T) {
	address := start(t, serveSegments)
	_, err := export(t.Context(), address, []string{"a", "missing"}, io.Discard)
	exception, _ := errors.AsType[datatable.Exception](err)
	assert.Equal(t, datatable.CodeSegmentsMissing, exception.Code)

	_, err = export(t.Context(), address, []string{"a", "undated", "b"}, io.Discard)
	assert.ErrorContains(t, err, `column 1 ("placed_at"), field PlacedAt: the cell is null`)
}

func TestMessageOf128MiB(t *testing.T) {
	address := start(t, func(_ context.Context, _ *sched.Request, res *sched.Result) error {
		rows := res.Rows(append(slices.Clone(orders), datatable.Column{Name: "padding", Type: datatable.TypeBytes}))
		rows.Long(7)
		rows.Long(0)
		rows.Decimal(datatable.Decimal{})
		rows.Null()
		rows.Null()
		rows.Bytes(make([]byte, 128<<20))
		return rows.EndRow()
	})
	var out strings.Builder
	_, err := export(t.Context(), address, []string{"a"}, &out)
	require.NoError(t, err)
	assert.Contains(t, out.String(), `{"ID":7,`)
}
