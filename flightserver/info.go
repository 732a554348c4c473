package flightserver

import (
	"context"
	"errors"

	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/protobuf/proto"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// unaryCalls answers the methods that keep their generated handlers.
type unaryCalls struct {
	flight.UnimplementedFlightServiceServer
	service *Service
}

// about judges a call about a descriptor. answer gets what it lists, or else the ticket of its query.
func (u unaryCalls) about(ctx context.Context, descriptor *flight.FlightDescriptor, answer func(context.Context, *sched.Request, *listing, []byte) error) error {
	return u.service.serve(ctx, nil, func(c *call) error {
		c.size = proto.Size(descriptor)
		var list *listing
		ticket := descriptor.GetCmd()
		return c.judge(func(req *sched.Request) (err error) {
			if descriptor.GetType() != flight.FlightDescriptor_CMD {
				return errors.New("the descriptor must be a command, such as a query's text, and not a path")
			}
			list, err = c.decodeCommand(ticket, req)
			if err == nil && list == nil {
				// It is made before the intake rewrites anything, since that judges the ticket again.
				ticket, err = pack(&flight.TicketStatementQuery{StatementHandle: wire.EncodeBoundQuery(req)})
			}
			return err
		}, func(ctx context.Context, req *sched.Request) error { return answer(ctx, req, list, ticket) })
	})
}

// GetFlightInfo leaves out a query's schema, since ADBC fails on one that the result does not match.
func (u unaryCalls) GetFlightInfo(ctx context.Context, descriptor *flight.FlightDescriptor) (info *flight.FlightInfo, _ error) {
	err := u.about(ctx, descriptor, func(_ context.Context, _ *sched.Request, list *listing, ticket []byte) error {
		info = &flight.FlightInfo{
			FlightDescriptor: descriptor, TotalRecords: -1, TotalBytes: -1,
			Endpoint: []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: ticket}}},
		}
		if list != nil {
			info.Schema = arrowflight.SerializeSchema(list.schema, memory.DefaultAllocator)
		}
		return nil
	})
	return info, err
}

func (u unaryCalls) GetSchema(ctx context.Context, descriptor *flight.FlightDescriptor) (result *flight.SchemaResult, _ error) {
	err := u.about(ctx, descriptor, func(ctx context.Context, req *sched.Request, list *listing, _ []byte) error {
		if list != nil {
			result = &flight.SchemaResult{Schema: arrowflight.SerializeSchema(list.schema, memory.DefaultAllocator)}
			return nil
		}
		description, err := u.service.describe(ctx, req)
		if err == nil && description.Columns == nil {
			err = unsupportedf("a query's schema is not known until it runs")
		}
		result = &flight.SchemaResult{Schema: serialize(description.Columns)}
		return err
	})
	return result, err
}

func (s *Service) describe(ctx context.Context, req *sched.Request) (description Description, err error) {
	if s.Describe == nil {
		return description, nil
	}
	err = s.lookUp(ctx, func() (err error) {
		description, err = s.Describe(ctx, req)
		return err
	})
	return description, err
}

func serialize(schema datatable.Schema) []byte {
	return arrowflight.SerializeSchema(arrowtable.Schema(schema), memory.DefaultAllocator)
}
