package grpcstream

import (
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"

	"github.com/tablewire/tablewire/internal/pb"
)

// ServerOption installs the page codec. It must be given to [grpc.NewServer].
// Messages other than [Message] go to the registered "proto" codec as before.
func ServerOption() grpc.ServerOption { return grpc.ForceServerCodecV2(newCodec()) }

// WrapCodec is [ServerOption] for a server that forces a protobuf codec of its
// own, in place of that option. The server's other messages still go to inner.
func WrapCodec(inner encoding.CodecV2) grpc.ServerOption {
	return grpc.ForceServerCodecV2(codec{inner})
}

// WrapLegacyCodec is [WrapCodec] for a codec that was given to [grpc.ForceServerCodec].
func WrapLegacyCodec(inner encoding.Codec) grpc.ServerOption { return WrapCodec(legacyCodec{inner}) }

type legacyCodec struct{ encoding.Codec }

func (c legacyCodec) Marshal(v any) (mem.BufferSlice, error) {
	data, err := c.Codec.Marshal(v)
	return mem.BufferSlice{mem.SliceBuffer(data)}, err
}

func (c legacyCodec) Unmarshal(data mem.BufferSlice, v any) error {
	return c.Codec.Unmarshal(data.Materialize(), v)
}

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
	switch m := v.(type) {
	case *Message:
		return m.unmarshal(data)
	case *pb.ServerRequest: // which a wrapped codec may not know
		return newCodec().CodecV2.Unmarshal(data, v)
	default:
		return c.CodecV2.Unmarshal(data, v)
	}
}
