package grpcstream

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/tablewire/tablewire/internal/pb"
)

// FuzzUnmarshal holds the codec to what the protobuf library makes of the same
// bytes, for a plain field and for one in a oneof.
func FuzzUnmarshal(f *testing.F) {
	whole, err := proto.Marshal(&pb.ServerResponse{Metadata: map[string]string{"k": "v"}, Payload: []byte("table")})
	require.NoError(f, err)
	inGroup := protowire.AppendTag(append(protowire.AppendTag(nil, 9, protowire.StartGroupType), whole...), 9, protowire.EndGroupType)
	for _, seed := range [][]byte{nil, whole, whole[:len(whole)-1], append(whole, 0x12, 1, 'x'), inGroup, {0x10, 5}, {0x12, 0xff, 0xff, 0xff, 0xff, 0x7f}} {
		f.Add(seed, uint8(2))
	}
	part := dynamicpb.NewMessageType(partDescriptor(f))
	f.Fuzz(func(t *testing.T, input []byte, pieceSize uint8) {
		var pieces mem.BufferSlice
		for piece := range slices.Chunk(input, 1+int(pieceSize)) {
			pieces = append(pieces, mem.SliceBuffer(piece))
		}
		unmarshalAsProtobufDoes(t, pieces, new(pb.ServerResponse).ProtoReflect().Type(), payloadField)
		unmarshalAsProtobufDoes(t, pieces, part, "chunk")
	})
}

func unmarshalAsProtobufDoes(t *testing.T, pieces mem.BufferSlice, kind protoreflect.MessageType, field string) {
	want, got, relayed := kind.New().Interface(), kind.New().Interface(), kind.New().Interface()
	m := &Message{Envelope: got, Field: field}
	err, wantErr := newCodec().Unmarshal(pieces, m), proto.Unmarshal(pieces.Materialize(), want)
	defer m.Payload.Release()
	require.Equal(t, wantErr == nil, err == nil, "got %v, want %v", err, wantErr)
	if err != nil {
		require.Nil(t, m.Payload)
		return
	}

	sent, err := newCodec().Marshal(m)
	require.NoError(t, err)
	defer sent.Free()
	require.NoError(t, proto.Unmarshal(sent.Materialize(), relayed))
	require.True(t, proto.Equal(want, relayed), "relayed %v, want %v", relayed, want)

	if m.Payload != nil {
		got.ProtoReflect().Set(kind.Descriptor().Fields().ByTextName(field), protoreflect.ValueOfBytes(m.Payload.Bytes()))
	}
	require.True(t, proto.Equal(want, got), "got %v, want %v", got, want)
}
