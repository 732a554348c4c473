package main

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of FlightData that a plain DoGet uses.
const dataHeaderField, dataBodyField protowire.Number = 2, 1000

// A flightCodec speaks Flight's protocol with one copy at each end, where
// arrow-go's stock path makes two and allocates every body that it receives.
type flightCodec struct {
	encoding.CodecV2        // for the other messages
	received         []byte // a FlightData aliases this until the next one arrives
}

func newFlightCodec() *flightCodec { return &flightCodec{CodecV2: encoding.GetCodecV2(proto.Name)} }

func (c *flightCodec) Marshal(v any) (mem.BufferSlice, error) {
	payload, ok := v.(*ipc.Payload)
	if !ok {
		return c.CodecV2.Marshal(v)
	}
	meta := payload.Meta()
	defer meta.Release()
	var bodySize byteCounter
	if err := payload.SerializeBody(&bodySize); err != nil {
		return nil, err
	}
	head := protowire.AppendBytes(protowire.AppendTag(nil, dataHeaderField, protowire.BytesType), meta.Bytes())
	head = protowire.AppendVarint(protowire.AppendTag(head, dataBodyField, protowire.BytesType), uint64(bodySize))
	// The body is copied because its slices are refilled while gRPC still writes.
	pool := mem.DefaultBufferPool()
	body := pool.Get(int(bodySize))
	err := payload.SerializeBody(bytes.NewBuffer((*body)[:0]))
	return mem.BufferSlice{mem.SliceBuffer(head), mem.NewBuffer(body, pool)}, err
}

func (c *flightCodec) Unmarshal(data mem.BufferSlice, v any) error {
	message, ok := v.(*flight.FlightData)
	if !ok {
		return c.CodecV2.Unmarshal(data, v)
	}
	rest := resized(&c.received, data.Len())
	data.CopyTo(rest)
	for len(rest) > 0 {
		field, _, tagSize := protowire.ConsumeTag(rest)
		if tagSize < 0 {
			return protowire.ParseError(tagSize)
		}
		value, size := protowire.ConsumeBytes(rest[tagSize:])
		if size < 0 {
			return protowire.ParseError(size)
		}
		switch field {
		case dataHeaderField:
			message.DataHeader = value
		case dataBodyField:
			message.DataBody = value
		}
		rest = rest[tagSize+size:]
	}
	return nil
}

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// A payloadSender is an [ipc.PayloadWriter] for a stream that has a [flightCodec].
type payloadSender struct{ stream grpc.ServerStream }

func (payloadSender) Start() error { return nil }
func (payloadSender) Close() error { return nil }

func (s payloadSender) WritePayload(payload ipc.Payload) error { return s.stream.SendMsg(&payload) }
