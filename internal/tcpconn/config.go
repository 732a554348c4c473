// Package tcpconn is the framing that the TCP servers share. A server reads in its own way
// and hands the frames to a [Conn], which decodes them for package serve, and writes the
// answers by priority.
//
// Input comes through [Conn.ReadRequests] for a server that can block (reader.go), or a
// [Feeder] for an event loop (feeder.go). Both call [Conn.Handle], which is the place to
// start reading. Answers wait in the outbox (send.go, outbox.go), which a goroutine
// empties while there are any (writer.go). pressure.go slows a peer that does not read,
// and linger.go closes a connection without losing its last answers.
package tcpconn

import (
	"fmt"
	"sync"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// PrefixSize is the size of the big-endian length that precedes each frame.
const PrefixSize = 4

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

// A Server is a serving core that reads frames. The zero value can be shut down, and needs Configure to serve.
type Server struct {
	serve.Server
	codec     Codec
	codecOnce sync.Once
}

// Configure is [serve.Server.Configure], with a codec.
func (s *Server) Configure(config serve.Config, codec Codec) error {
	config.Encode = codec.Encode
	if err := s.Server.Configure(config); err != nil {
		return err
	}
	if codec.Decode == nil {
		codec.Decode, codec.count = decodeProtobuf, wire.CountEntries
	}
	s.codecOnce.Do(func() { s.codec = codec })
	return nil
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
