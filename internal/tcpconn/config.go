// Package tcpconn is the connection core that the TCP servers share. A server
// reads frames in its own way and hands them to a [Conn], which does the rest.
package tcpconn

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// PrefixSize is the size of the big-endian length that precedes each frame.
const PrefixSize = 4

// Limits mirrors transport.Limits, which documents it.
type Limits struct {
	MaxRequestBytes int
	MaxInFlight     int
	MaxConnections  int
	ReadTimeout     time.Duration
	WriteTimeout    time.Duration
	RequestBudget   *serve.Budget
}

// Codec mirrors transport.Codec, which documents it.
type Codec struct {
	Decode func(frame []byte, req *sched.Request) (wire.Action, error)
	Encode func(sched.Reply) *databuffer.Buffer

	count func(frame []byte) (options, segments int) // nil for the user's Decode
}

// NewCodec takes the fields of a transport.Codec, whose actions are numbered as [wire.Action]'s.
func NewCodec[Action ~uint8](decode func([]byte, *sched.Request) (Action, error), encode func(sched.Reply) *databuffer.Buffer) Codec {
	codec := Codec{Encode: encode}
	if decode != nil {
		codec.Decode = func(frame []byte, req *sched.Request) (wire.Action, error) {
			action, err := decode(frame, req)
			return wire.Action(action), err
		}
	}
	return codec
}

// Config is what a server's connections have in common.
type Config struct {
	Limits
	*serve.Front
	codec Codec
}

// NewConfig checks a server's settings and fills in the defaults.
func NewConfig(scheduler sched.Scheduler, intake sched.Intake, codec Codec, limits Limits, logger *slog.Logger) (*Config, error) {
	front, err := serve.NewFront(scheduler, intake, limits.RequestBudget, logger)
	if err != nil {
		return nil, err
	}
	if min(limits.MaxRequestBytes, limits.MaxInFlight, limits.MaxConnections) < 0 || min(limits.ReadTimeout, limits.WriteTimeout) < 0 {
		return nil, errors.New("tablewire: a server's limits cannot be negative")
	}
	if front.Encode = codec.Encode; codec.Decode == nil {
		codec.Decode, codec.count = decodeProtobuf, wire.CountEntries
	}
	return &Config{Front: front, codec: codec, Limits: Limits{
		MaxRequestBytes: cmp.Or(limits.MaxRequestBytes, 16<<20),
		MaxInFlight:     cmp.Or(limits.MaxInFlight, serve.DefaultMaxInFlight),
		MaxConnections:  cmp.Or(limits.MaxConnections, serve.DefaultMaxConnections),
		ReadTimeout:     cmp.Or(limits.ReadTimeout, serve.DefaultReadTimeout),
		WriteTimeout:    cmp.Or(limits.WriteTimeout, serve.DefaultWriteTimeout),
	}}, nil
}

func decodeProtobuf(frame []byte, req *sched.Request) (wire.Action, error) {
	var msg pb.ServerRequest
	malformed := wire.ParseRequest(frame, &msg)
	// The fields before a fault may still give the id to answer.
	action, err := wire.Decode(&msg, req, nil)
	if malformed != nil {
		return action, fmt.Errorf("the frame is not a ServerRequest: %w", malformed)
	}
	return action, err
}
