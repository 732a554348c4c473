package flightserver

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

const commandPrefix = "type.googleapis.com/arrow.flight.protocol.sql."

// unpack returns the Flight SQL message in a ticket, a descriptor or an action, or nil if data is not one.
func unpack(data []byte) (proto.Message, error) {
	var packed anypb.Any
	if proto.Unmarshal(data, &packed) != nil || !strings.HasPrefix(packed.GetTypeUrl(), commandPrefix) {
		return nil, nil //nolint:nilerr,nilnil // it is a query's text
	}
	command, err := packed.UnmarshalNew()
	if err != nil {
		return nil, fmt.Errorf("a malformed Flight SQL command: %w", err)
	}
	return command, nil
}

func pack(command proto.Message) ([]byte, error) {
	packed, err := anypb.New(command)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(packed)
}

// decodeCommand fills req from a ticket or a descriptor that holds a query. For any other it returns what to list.
func (s *Service) decodeCommand(data []byte, req *sched.Request) (*listing, error) {
	command, err := unpack(data)
	if err != nil {
		return nil, err
	}
	switch command := command.(type) {
	case nil:
		if !utf8.Valid(data) {
			return nil, errors.New("the query is not UTF-8")
		}
		req.Query = string(data)
	case *flight.CommandStatementQuery:
		if len(command.GetTransactionId()) > 0 {
			return nil, errReadOnly
		}
		req.Query = command.GetQuery()
	case *flight.CommandPreparedStatementQuery:
		err = decodeHandle(command.GetPreparedStatementHandle(), req)
	case *flight.TicketStatementQuery:
		err = decodeHandle(command.GetStatementHandle(), req)
	default:
		if l := s.listingOf(command); l != nil {
			return l, nil
		}
		err = unsupported(command)
	}
	return nil, err
}

func decodeHandle(handle []byte, req *sched.Request) error {
	if err := wire.DecodeBoundQuery(handle, req); err != nil {
		return fmt.Errorf("the statement's handle is malformed: %w", err)
	}
	return nil
}

func unsupported(command proto.Message) error {
	switch command.(type) {
	case nil:
		return unsupportedf("this call needs a Flight SQL command")
	case *flight.CommandStatementUpdate, *flight.CommandPreparedStatementUpdate, *flight.CommandStatementIngest,
		*flight.ActionBeginTransactionRequest, *flight.ActionEndTransactionRequest, *flight.ActionBeginSavepointRequest, *flight.ActionEndSavepointRequest:
		return errReadOnly
	default:
		return unsupportedf("this server does not support %s", proto.MessageName(command).Name())
	}
}
