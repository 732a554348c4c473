package flightserver

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/tablewire/tablewire/datatable/param"
)

// arrow-go believes the counts and offsets in a message's header. So a few bytes can
// have it allocate gigabytes, or recurse until the process dies. These checks come first.

// The places of fields in their tables, from Arrow's Message.fbs and Schema.fbs.
const (
	messageHeaderType, messageHeader, messageMetadata                                = 1, 2, 4
	schemaFields, schemaMetadata                                                     = 1, 2
	fieldName, fieldTypeID, fieldType, fieldDictionary, fieldChildren, fieldMetadata = 0, 2, 3, 4, 5, 6
	batchNodes, batchBuffers, batchVariadicCounts                                    = 1, 2, 4
	pairKey, pairValue, timestampZone, encodingID, dictionaryData                    = 0, 1, 1, 0, 1
)

// Members of Schema.fbs's union Type.
const (
	typeNull, typeTimestamp, typeUnion, typeBinaryView, typeStringView = 1, 10, 14, 23, 24
	typeBinary, typeString, typeLargeBinary, typeLargeString           = 4, 5, 19, 20
)

var errParamsTooLarge = errors.New("the parameters are malformed: their header claims more than they could hold")

// A headerCheck bounds what the headers of one stream claim, all together. A bad offset panics, as it would in arrow-go.
type headerCheck struct {
	claimed      int64 // about the bytes that arrow-go would allocate
	dictionaries map[int64]bool
	columns      layout
}

// A layout is what a batch must list. arrow-go reads on past the end of a list that is too short.
type layout struct{ nodes, buffers, views int }

func (l *layout) add(kind byte, encoded bool) {
	l.nodes++
	switch {
	case encoded:
		l.buffers += 2
	case kind == typeNull:
	case kind == typeBinary, kind == typeString, kind == typeLargeBinary, kind == typeLargeString:
		l.buffers += 3
	case kind == typeBinaryView, kind == typeStringView:
		l.buffers, l.views = l.buffers+2, l.views+1
	default:
		l.buffers += 2
	}
}

func (c *headerCheck) claim(count, bytesEach int) error {
	c.claimed += int64(count) * int64(bytesEach)
	if count < 0 || c.claimed > 2*maxPutBytes {
		return errParamsTooLarge
	}
	return nil
}

func (c *headerCheck) message(data *flight.FlightData) error {
	message := table{flatbuffers.Table{Bytes: data.GetDataHeader(), Pos: flatbuffers.GetUOffsetT(data.GetDataHeader())}}
	if err := c.metadata(message, messageMetadata); err != nil {
		return err
	}
	switch header := message.child(messageHeader); ipc.MessageType(message.byteAt(messageHeaderType)) {
	case ipc.MessageSchema:
		return c.schema(header)
	case ipc.MessageDictionaryBatch:
		return checkBatch(header.child(dictionaryData), layout{nodes: 1}, len(data.GetDataBody()))
	default:
		return checkBatch(header, c.columns, len(data.GetDataBody()))
	}
}

func (c *headerCheck) schema(schema table) error {
	count := schema.length(schemaFields)
	if count > param.MaxCount {
		return fmt.Errorf("there are more than %d parameters", param.MaxCount)
	}
	for i := range count {
		if err := c.field(schema.element(schemaFields, i), i+1); err != nil {
			return err
		}
	}
	return errors.Join(c.claim(count, 32), c.metadata(schema, schemaMetadata))
}

func (c *headerCheck) field(field table, number int) error {
	kind, text := field.byteAt(fieldTypeID), field.length(fieldName)
	if field.length(fieldChildren) != 0 || kind == typeUnion {
		return fmt.Errorf("parameter %d is of a nested type, such as a list, which a query cannot take", number)
	}
	if kind == typeTimestamp {
		text += field.child(fieldType).length(timestampZone)
	}
	c.columns.add(kind, field.offset(fieldDictionary) != 0)
	if field.offset(fieldDictionary) != 0 {
		// Each of these would have the same bytes validated over and over.
		id := field.child(fieldDictionary).longAt(encodingID)
		if c.dictionaries[id] || kind == typeBinaryView || kind == typeStringView {
			return fmt.Errorf("parameter %d has a dictionary that is shared or of views, which a query cannot take", number)
		}
		c.dictionaries[id] = true
	}
	return errors.Join(c.claim(text, 1), c.metadata(field, fieldMetadata))
}

func (c *headerCheck) metadata(owner table, place int) error {
	err := c.claim(owner.length(place), 32)
	for i := 0; err == nil && i < owner.length(place); i++ {
		pair := owner.element(place, i)
		err = c.claim(pair.length(pairKey)+pair.length(pairValue), 1)
	}
	return err
}

func checkBatch(batch table, want layout, bodyBytes int) error {
	const nodeBytes, bufferBytes, countBytes = 16, 16, 8
	for i := range batch.length(batchNodes) {
		if rows := batch.long(batchNodes, i*nodeBytes); rows < 0 || rows > maxPutBytes {
			return errParamsTooLarge
		}
	}
	left := int64(bodyBytes) // so that buffers do not overlap
	for i := range batch.length(batchBuffers) {
		size := batch.long(batchBuffers, i*bufferBytes+8)
		if size < 0 || size > left {
			return errParamsTooLarge
		}
		left -= size
	}
	for i := range batch.length(batchVariadicCounts) {
		count := batch.long(batchVariadicCounts, i*countBytes)
		if count < 0 || count > int64(batch.length(batchBuffers)) {
			return errParamsTooLarge
		}
		want.buffers += int(count)
	}
	if batch.length(batchNodes) < want.nodes || batch.length(batchBuffers) < want.buffers || batch.length(batchVariadicCounts) < want.views {
		return errors.New("the parameters are malformed: a batch lacks some of its columns' parts")
	}
	return nil
}

// A table is one of a flatbuffer's, whose fields are found by their place.
type table struct{ flatbuffers.Table }

func slot(place int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*place) }

func (t table) offset(place int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slot(place)))
}
func (t table) byteAt(place int) byte  { return t.GetByteSlot(slot(place), 0) }
func (t table) longAt(place int) int64 { return t.GetInt64Slot(slot(place), 0) }

func (t table) child(place int) table {
	if t.offset(place) == 0 {
		panic("a part of the header is missing")
	}
	return t.pointedTo(t.Pos + t.offset(place))
}

func (t table) pointedTo(at flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}}
}

// length is that of a vector or a string, and zero if there is none.
func (t table) length(place int) int {
	if t.offset(place) == 0 {
		return 0
	}
	return t.VectorLen(t.offset(place))
}

func (t table) element(place, index int) table {
	return t.pointedTo(t.Vector(t.offset(place)) + flatbuffers.UOffsetT(index*flatbuffers.SizeUOffsetT))
}

// long reads the integer that is some bytes into a vector.
func (t table) long(place, at int) int64 {
	return t.GetInt64(t.Vector(t.offset(place)) + flatbuffers.UOffsetT(at))
}
