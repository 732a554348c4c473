package grpcstream

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/grpcserve"
)

// A Message is a protobuf message with one bytes field held in pages. Pass a
// *Message to a stream's SendMsg or RecvMsg in place of the message itself; it
// is also what interceptors and stats handlers see.
//
// gRPC still copies the bytes once on each side, through its connection's buffers; only this
// module's services are spared that, by [WritevOption]. Its binary logging and
// [grpc.PreparedMsg] copy every message into one array.
type Message struct {
	// Envelope is the message, with every other field.
	Envelope proto.Message
	// Field is the name, as in the .proto file, of a bytes field of Envelope.
	Field string
	// Payload is that field's value.
	//
	// SendMsg takes a reference of its own, so the sender releases Payload as
	// soon as it returns. RecvMsg sets Payload to a new handle on gRPC's own
	// receive buffers, which the receiver releases.
	//
	// If the field is optional or in a oneof, RecvMsg leaves Payload nil when it
	// is absent, and otherwise marks it in Envelope as present but empty.
	Payload *databuffer.Buffer

	tracker //nolint:unused // grpcserve reaches it through a promoted method
}

// A tracker lets our own services follow the payload.
type tracker = grpcserve.Tracker //nolint:unused // as above

func (m *Message) field() (protoreflect.FieldDescriptor, error) {
	if m.Envelope == nil {
		return nil, errors.New("grpcstream: the Message has no Envelope")
	}
	message := m.Envelope.ProtoReflect().Descriptor()
	field := message.Fields().ByName(protoreflect.Name(m.Field))
	if field == nil || field.Kind() != protoreflect.BytesKind || field.IsList() {
		return nil, fmt.Errorf("grpcstream: %s has no singular bytes field named %q", message.FullName(), m.Field)
	}
	return field, nil
}

// marshal puts the payload last, which protobuf allows for any field.
func (m *Message) marshal() (mem.BufferSlice, error) {
	field, err := m.field()
	if err != nil {
		return nil, err
	}
	head, err := proto.MarshalOptions{AllowPartial: true}.Marshal(m.Envelope)
	if err != nil || m.Payload == nil {
		return mem.BufferSlice{mem.SliceBuffer(head)}, err
	}
	head = protowire.AppendVarint(protowire.AppendTag(head, field.Number(), protowire.BytesType), uint64(m.Payload.Len()))
	return grpcserve.Lend(m, head, m.Payload), nil
}

func (m *Message) unmarshal(data mem.BufferSlice) error {
	field, err := m.field()
	if err != nil {
		return err
	}
	pieces := make([][]byte, len(data))
	for i, piece := range data {
		pieces[i] = piece.ReadOnlyData()
	}
	data.Ref()
	whole := databuffer.Adopt(data.Free, pieces...)
	defer whole.Release()

	rest, start, end, err := splitField(whole, field.Number())
	if err == nil {
		err = proto.Unmarshal(rest, m.Envelope)
	}
	if err != nil {
		return fmt.Errorf("grpcstream: malformed %s: %w", m.Envelope.ProtoReflect().Descriptor().FullName(), err)
	}
	m.Payload = nil
	if !field.HasPresence() || m.Envelope.ProtoReflect().Has(field) {
		m.Payload = whole.Slice(start, end)
	}
	return nil
}

// splitField finds the last value of one top-level bytes field, and returns its
// bounds with a copy of the message in which that field is empty. The field keeps
// its place, so that protobuf still decides which member of a oneof is set.
func splitField(message *databuffer.Buffer, wanted protowire.Number) (rest []byte, start, end int, err error) {
	depth := 0 // of groups
	for at := 0; at < message.Len(); {
		var window [2 * binary.MaxVarintLen64]byte
		n, _ := message.ReadAt(window[:], int64(at)) // short at the end, which the parsing notices
		number, kind, tagSize := protowire.ConsumeTag(window[:n])
		if tagSize < 0 {
			return nil, 0, 0, protowire.ParseError(tagSize)
		}
		var valueSize int
		var length uint64
		switch kind {
		case protowire.BytesType:
			length, valueSize = protowire.ConsumeVarint(window[tagSize:n])
		case protowire.StartGroupType:
			depth++
		case protowire.EndGroupType:
			depth--
		default:
			valueSize = protowire.ConsumeFieldValue(number, kind, window[tagSize:n])
		}
		if valueSize < 0 {
			return nil, 0, 0, protowire.ParseError(valueSize)
		}
		body := at + tagSize + valueSize
		if length > uint64(message.Len()-body) {
			return nil, 0, 0, fmt.Errorf("field %d claims %d bytes, and %d are left", number, length, message.Len()-body)
		}
		next := body + int(length)
		if depth == 0 && number == wanted && kind == protowire.BytesType {
			start, end = body, next
			rest = protowire.AppendBytes(protowire.AppendTag(rest, number, kind), nil)
		} else {
			have := len(rest)
			rest = slices.Grow(rest, next-at)[:have+next-at]
			_, _ = message.ReadAt(rest[have:], int64(at)) // within bounds
		}
		at = next
	}
	return rest, start, end, nil
}
