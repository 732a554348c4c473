package wire

import (
	"context"
	"errors"
	"strconv"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/sched"
)

// A ServerRequest is coded here for TCP, because protobuf handles its map by
// reflection, which was a sixth of the cost of a small request.

const (
	metadataField protowire.Number = iota + 1
	sqlField
	segmentsField
	payloadField

	keyField, valueField protowire.Number = 1, 2
)

var errInvalidUTF8 = errors.New("a string field contains invalid UTF-8")

// AppendRequest appends what [Encode] returns, serialized. The id comes first,
// so that a server can answer even a request that is too large to read.
func AppendRequest(ctx context.Context, out []byte, req *sched.Request, id int64, action Action) (_ []byte, err error) {
	appendText := func(field protowire.Number, text string) {
		if !utf8.ValidString(text) {
			err = errInvalidUTF8
		}
		out = protowire.AppendString(protowire.AppendTag(out, field, protowire.BytesType), text)
	}
	appendKey := func(key, value string) {
		size := 2 + protowire.SizeBytes(len(key)) + protowire.SizeBytes(len(value))
		out = protowire.AppendVarint(protowire.AppendTag(out, metadataField, protowire.BytesType), uint64(size))
		appendText(keyField, key)
		appendText(valueField, value)
	}
	appendNumber := func(key string, n int64) {
		var digits [20]byte // on the stack, unlike FormatInt's
		appendKey(key, string(strconv.AppendInt(digits[:0], n, 10)))
	}
	appendNumber(keyRequestID, id)
	eachTypedKey(ctx, req, action, appendKey, appendNumber)
	sql, payload := body(req)
	appendText(sqlField, sql)
	for _, segment := range req.Segments {
		appendText(segmentsField, segment)
	}
	if payload != nil {
		out = appendBytes(out, payloadField, payload)
	}
	return out, err
}

// ParseRequest fills msg from frame, which it does not keep. After an error, msg has the fields before the fault.
func ParseRequest(frame []byte, msg *pb.ServerRequest) error {
	text := string(frame) // which every string is a part of
	return eachField(frame, text, func(field protowire.Number, data []byte, value string) error {
		switch {
		case field == metadataField:
			return parseKey(data, value, msg)
		case field == payloadField:
			msg.Payload = []byte(value)
		case field > payloadField:
		case !utf8.ValidString(value):
			return errInvalidUTF8
		case field == sqlField:
			msg.Sql = value
		default:
			msg.Segments = append(msg.Segments, value)
		}
		return nil
	})
}

// CountEntries returns how many keys and segments [ParseRequest] would find at most. It allocates nothing.
func CountEntries(frame []byte) (keys, segments int) {
	for len(frame) > 0 {
		field, _, size := protowire.ConsumeField(frame)
		if size < 0 {
			break
		}
		switch field {
		case metadataField:
			keys++
		case segmentsField:
			segments++
		}
		frame = frame[size:]
	}
	return keys, segments
}

func parseKey(entry []byte, text string, msg *pb.ServerRequest) error {
	var pair [valueField + 1]string
	err := eachField(entry, text, func(field protowire.Number, _ []byte, value string) error {
		if field > valueField {
			return nil
		}
		pair[field] = value
		if !utf8.ValidString(value) {
			return errInvalidUTF8
		}
		return nil
	})
	if err != nil {
		return err
	}
	if msg.Metadata == nil {
		msg.Metadata = make(map[string]string)
	}
	msg.Metadata[pair[keyField]] = pair[valueField]
	return nil
}

// eachField visits the length-delimited fields of message, of which text is a copy, and skips the others.
func eachField(message []byte, text string, visit func(protowire.Number, []byte, string) error) error {
	for at := 0; at < len(message); {
		field, kind, tagSize := protowire.ConsumeTag(message[at:])
		if tagSize < 0 {
			return protowire.ParseError(tagSize)
		} else if field > protowire.MaxValidNumber {
			return errors.New("a field number is out of range")
		}
		value := message[at+tagSize:]
		size := protowire.ConsumeFieldValue(field, kind, value)
		if size < 0 {
			return protowire.ParseError(size)
		}
		at += tagSize + size
		if kind == protowire.BytesType {
			data, _ := protowire.ConsumeBytes(value)
			if err := visit(field, data, text[at-len(data):at]); err != nil {
				return err
			}
		}
	}
	return nil
}
