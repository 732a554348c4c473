package grpcstream

import (
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
)

// ServerOption installs the page codec. It must be given to [grpc.NewServer].
// Messages other than [Message] go to the registered "proto" codec as before.
func ServerOption() grpc.ServerOption { return grpc.ForceServerCodecV2(newCodec()) }

// CallOption lets one call send or receive a [Message]. [Client] adds it itself.
func CallOption() grpc.CallOption { return grpc.ForceCodecV2(newCodec()) }

// A codec keeps the name of the one that it wraps, so peers see no difference.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(proto.Name)} }

func (c codec) Marshal(v any) (mem.BufferSlice, error) {
	if m, ok := v.(*Message); ok {
		return m.marshal()
	}
	return c.CodecV2.Marshal(v)
}

func (c codec) Unmarshal(data mem.BufferSlice, v any) error {
	if m, ok := v.(*Message); ok {
		return m.unmarshal(data)
	}
	return c.CodecV2.Unmarshal(data, v)
}
