package flightserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// unknownColumns stands in for a description, since JDBC takes a statement without columns for a write.
var unknownColumns = datatable.Schema{{Name: "unknown", Type: datatable.TypeString}}

// doAction prepares a statement, or closes one, which has nothing to free.
func (c *call) doAction() error {
	var handle []byte
	return c.judge(func(req *sched.Request) error {
		action := new(flight.Action)
		if err := c.receive(action); err != nil {
			return err
		}
		command, err := unpack(action.GetBody())
		switch command := command.(type) {
		case *flight.ActionClosePreparedStatementRequest:
			return nil
		case *flight.ActionCreatePreparedStatementRequest:
			if len(command.GetTransactionId()) > 0 {
				return errReadOnly
			}
			req.Query = command.GetQuery()
			handle = wire.EncodeBoundQuery(req)
			return nil
		case nil:
			return cmp.Or(err, unsupportedf("this server does not support the action %.40q", action.GetType()))
		default:
			return unsupported(command)
		}
	}, func(ctx context.Context, req *sched.Request) error {
		if handle == nil {
			return nil
		}
		description, err := c.describe(ctx, req)
		if err != nil {
			return err
		}
		if len(description.Columns) == 0 {
			description.Columns = unknownColumns
		}
		prepared := &flight.ActionCreatePreparedStatementResult{PreparedStatementHandle: handle, DatasetSchema: serialize(description.Columns)}
		if description.Params != nil {
			prepared.ParameterSchema = serialize(description.Params)
		}
		body, err := pack(prepared)
		if err != nil {
			return err
		}
		return c.stream.SendMsg(&flight.Result{Body: body})
	})
}

const (
	// maxPutMessages allows for a schema, some dictionaries and the one batch.
	maxPutMessages = 256
	maxPutBytes    = 4 << 20
)

// doPut binds a statement's parameters, by answering with a new handle that holds them.
func (c *call) doPut() error {
	var messages []*flight.FlightData
	var statement sched.Request
	return c.judge(func(req *sched.Request) (err error) {
		first := new(flight.FlightData)
		if err := c.receive(first); err != nil {
			return err
		}
		command, err := unpack(first.GetFlightDescriptor().GetCmd())
		prepared, ok := command.(*flight.CommandPreparedStatementQuery)
		switch {
		case err != nil:
			return err
		case command == nil:
			return errReadOnly
		case !ok:
			return unsupported(command)
		}
		if err := decodeHandle(prepared.GetPreparedStatementHandle(), req); err != nil {
			return err
		}
		statement.Query, req.Params = req.Query, nil
		messages, err = c.receiveRest(first)
		return err
	}, func(context.Context, *sched.Request) (err error) {
		// Only a peer that the intake admits gets as far as Arrow's parser.
		statement.Params, err = decodeParams(messages)
		if err != nil {
			return serve.BadRequest(err)
		}
		result, err := proto.Marshal(&flight.DoPutPreparedStatementResult{PreparedStatementHandle: wire.EncodeBoundQuery(&statement)})
		if err != nil {
			return err
		}
		return c.stream.SendMsg(&flight.PutResult{AppMetadata: result})
	})
}

func (c *call) receiveRest(first *flight.FlightData) ([]*flight.FlightData, error) {
	hold := c.core.NewHold() // until the request is admitted, nothing else pays for the earlier messages
	defer hold.Release()
	for messages := []*flight.FlightData{first}; len(messages) <= maxPutMessages && c.size <= maxPutBytes; {
		if err := hold.Arrive(int64(c.size), int64(c.size)); err != nil {
			return nil, err
		}
		next := new(flight.FlightData)
		if err := c.receive(next); errors.Is(err, io.EOF) {
			return messages, nil
		} else if err != nil {
			return nil, err
		}
		messages = append(messages, next)
	}
	return nil, fmt.Errorf("the parameters take more than %d messages or %d bytes", maxPutMessages, maxPutBytes)
}
