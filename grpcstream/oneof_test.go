package grpcstream

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/tablewire/tablewire/databuffer/databuffertest"
)

// Streams of files and results are often a oneof of a header and a chunk.
const partFile = `name: "part.proto" syntax: "proto3" message_type {
	name: "Part"
	oneof_decl {name: "kind"}
	field {name: "header" number: 1 type: TYPE_STRING oneof_index: 0}
	field {name: "chunk" number: 2 type: TYPE_BYTES oneof_index: 0}
}`

func partDescriptor(t testing.TB) protoreflect.MessageDescriptor {
	var source descriptorpb.FileDescriptorProto
	require.NoError(t, prototext.Unmarshal([]byte(partFile), &source))
	file, err := protodesc.NewFile(&source, nil)
	require.NoError(t, err)
	return file.Messages().Get(0)
}

func TestOneofSurvivesARelay(t *testing.T) {
	databuffertest.CheckLeaks(t)
	part := partDescriptor(t)
	kind := part.Oneofs().Get(0)

	header, chunk := []byte{0x0a, 1, 'h'}, []byte{0x12, 1, 'c'}
	for name, input := range map[string][]byte{
		"neither": nil, "header": header, "chunk": chunk, "empty chunk": {0x12, 0},
		"header wins": slices.Concat(chunk, header), "chunk wins": slices.Concat(header, chunk),
	} {
		t.Run(name, func(t *testing.T) {
			want, envelope, relayed := dynamicpb.NewMessage(part), dynamicpb.NewMessage(part), dynamicpb.NewMessage(part)
			require.NoError(t, proto.Unmarshal(input, want))

			m := &Message{Envelope: envelope, Field: "chunk"}
			require.NoError(t, newCodec().Unmarshal(mem.BufferSlice{mem.SliceBuffer(input)}, m))
			defer m.Payload.Release()
			assert.Equal(t, want.WhichOneof(kind), envelope.WhichOneof(kind))
			assert.Equal(t, want.Has(part.Fields().ByName("chunk")), m.Payload != nil)

			data, err := newCodec().Marshal(m)
			require.NoError(t, err)
			defer data.Free()
			require.NoError(t, proto.Unmarshal(data.Materialize(), relayed))
			assert.True(t, proto.Equal(want, relayed), "sent %v, relayed %v", want, relayed)
		})
	}
}
