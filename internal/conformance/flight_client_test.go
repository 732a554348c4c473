package conformance

import (
	"context"
	"errors"
	"io"
	"iter"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/flightserver"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

func startFlight(t *testing.T, s settings) *server {
	service := &flightserver.Service{
		Scheduler: s.scheduler, Intake: s.intake, Logger: s.logger,
		MaxInFlight: s.limits.MaxInFlight, MaxConnections: s.limits.MaxConnections,
		ReadTimeout: s.limits.ReadTimeout, WriteTimeout: s.limits.WriteTimeout, RequestBudget: s.limits.RequestBudget,
	}
	s.writev = true
	return serveGRPC(t, s, service, func(conn *grpc.ClientConn, _ int) client {
		return flightClient{flight.NewClientFromConn(conn, nil)}
	})
}

// headersOf returns req's keys as Flight and HTTP take them.
func headersOf(req *sched.Request) map[string][]string {
	keys := *req
	keys.Params = nil
	headers := make(map[string][]string)
	for key, value := range wire.Encode(context.Background(), &keys, req.ID, wire.Answer).GetMetadata() {
		if key != wire.KeyAuthorization {
			key = wire.HeaderPrefix + strings.ToLower(key)
		}
		headers[key] = []string{value}
	}
	return headers
}

// textOf gives a request spaces in place of its segments, so that it weighs what it does on other transports.
func textOf(req *sched.Request) string {
	return req.Query + strings.Repeat(" ", len(strings.Join(req.Segments, "")))
}

// A flightClient is arrow-go's, with its batches turned into tables.
type flightClient struct{ flight.Client }

func (c flightClient) Query(ctx context.Context, req *sched.Request) (*datatable.Table, error) {
	return joinStream(ctx, c.Stream(ctx, req))
}

func (c flightClient) Stream(ctx context.Context, req *sched.Request) iter.Seq2[*datatable.Table, error] {
	return func(yield func(*datatable.Table, error) bool) {
		ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(ctx, headersOf(req)))
		defer cancel()
		ticket := []byte(textOf(req))
		if len(req.Params) > 0 {
			ticket, _ = flightsql.CreateStatementQueryTicket(wire.EncodeBoundQuery(req))
		}
		stream, err := c.DoGet(ctx, &flight.Ticket{Ticket: ticket})
		if err != nil {
			yield(nil, flightError(ctx, err, nil))
			return
		}
		reader, err := flight.NewRecordReader(stream)
		if err != nil {
			yield(nil, flightError(ctx, err, stream))
			return
		}
		defer reader.Release()
		stamp := datatable.Notes{Metadata: map[string]string{datatable.KeyRequestID: strconv.FormatInt(req.ID, 10)}} // as other transports have
		schema, first := arrowtable.TableSchema(reader.Schema()), true
		wire.Drain(func() (*datatable.Table, bool, error) {
			var batch arrow.RecordBatch
			switch {
			case reader.Next():
				batch = reader.RecordBatch()
			case reader.Err() != nil && !errors.Is(reader.Err(), io.EOF):
				return nil, true, flightError(ctx, reader.Err(), stream)
			case !first || len(schema) == 0:
				table, err := decoded(stamp.Encode())
				return table, true, err
			}
			first = false
			b := datatable.NewBuilder(context.Background(), schema, datatable.Options{})
			_ = b.SetNotes(stamp)
			if batch != nil {
				_ = arrowtable.Append(b, batch) // Finish reports its error
			}
			table, err := decoded(b.Finish())
			return table, false, err
		}, yield)
	}
}

// flightError restores an error's kind, and so its code, from the reason word that begins its status.
func flightError(ctx context.Context, err error, stream grpc.ClientStream) error {
	var failure interface{ GRPCStatus() *status.Status }
	if ctx.Err() != nil || !errors.As(err, &failure) {
		return errors.Join(ctx.Err(), err)
	}
	s := failure.GRPCStatus()
	if s.Code() == codes.ResourceExhausted { // gRPC's own refusal of a large message
		return errors.Join(sched.ErrBadRequest, err)
	}
	exception := datatable.Exception{Code: datatable.CodeExecution, Message: s.Message()}
	for kind, code := range errorCodes {
		if errors.Is(sched.ErrorFrom([]datatable.Exception{{Code: datatable.CodeExecution, Message: s.Message()}}), kind) {
			exception.Code = code
		}
	}
	err = sched.ErrorFrom([]datatable.Exception{exception})
	if deadline, timed := ctx.Deadline(); timed && !time.Now().Before(deadline) {
		return errors.Join(context.DeadlineExceeded, err) // gRPC may notice before the context does
	}
	if exception.Code == datatable.CodeExecution && (s.Code() == codes.Unavailable || s.Code() == codes.Canceled) {
		return cut(ctx, err)
	}
	if stream != nil && len(stream.Trailer().Get(wire.NeverRanHeader)) > 0 {
		return fate.NeverRan(err)
	}
	return err
}
