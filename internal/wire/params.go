package wire

import (
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tablewire/tablewire/datatable/param"
	"github.com/tablewire/tablewire/sched"
)

// A request with parameters has a BoundQuery as its payload, with the query's
// text inside. So even a server that ignores payloadType has nothing to run without them.

const boundQueryType = "boundQuery"

// The fields of a BoundQuery.
const boundSQLField, boundParamField protowire.Number = 1, 2

// The fields of a Param.
const (
	nameField protowire.Number = iota + 1
	nullField
	boolField
	intField
	floatField
	textField
	bytesField
	timeField
	decimalField
)

// The fields of an Instant.
const secondsField, nanosField protowire.Number = 1, 2

// body returns the sql and the payload of req's message.
func body(req *sched.Request) (sql string, payload []byte) {
	if len(req.Params) == 0 {
		return req.Query, nil
	}
	return "", EncodeBoundQuery(req)
}

// EncodeBoundQuery returns req's text and parameters as one message.
func EncodeBoundQuery(req *sched.Request) []byte {
	payload := appendString(nil, boundSQLField, req.Query)
	var one []byte
	for _, p := range req.Params {
		one = one[:0]
		if p.Name != "" {
			one = appendString(one, nameField, p.Name)
		}
		one = appendValue(one, p.Value)
		payload = appendBytes(payload, boundParamField, one)
	}
	return payload
}

func appendValue(out []byte, v param.Value) []byte {
	switch v.Kind() {
	case param.KindNull:
		out = appendVarint(out, nullField, 1)
	case param.KindBool:
		b, _ := v.Bool()
		out = appendVarint(out, boolField, protowire.EncodeBool(b))
	case param.KindInt:
		n, _ := v.Int()
		out = appendVarint(out, intField, protowire.EncodeZigZag(n))
	case param.KindFloat:
		f, _ := v.Float()
		out = protowire.AppendFixed64(protowire.AppendTag(out, floatField, protowire.Fixed64Type), math.Float64bits(f))
	case param.KindText:
		out = appendString(out, textField, v.String())
	case param.KindBytes:
		b, _ := v.Bytes()
		out = appendBytes(out, bytesField, b)
	case param.KindTime:
		t, _ := v.Time()
		out = appendBytes(out, timeField, appendVarint(appendVarint(nil, secondsField, uint64(t.Unix())), nanosField, uint64(t.Nanosecond())))
	case param.KindDecimal:
		out = appendString(out, decimalField, v.String())
	}
	return out
}

func appendVarint(out []byte, field protowire.Number, n uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(out, field, protowire.VarintType), n)
}

func appendString(out []byte, field protowire.Number, s string) []byte {
	return protowire.AppendString(protowire.AppendTag(out, field, protowire.BytesType), s)
}

func appendBytes(out []byte, field protowire.Number, b []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(out, field, protowire.BytesType), b)
}

// DecodeBoundQuery fills req from payload, which it does not keep.
func DecodeBoundQuery(payload []byte, req *sched.Request) error {
	if req.Query != "" {
		return fmt.Errorf("a %s has its text in the payload, so sql must be empty", boundQueryType)
	}
	var query string
	var params []param.Param
	err := eachValue(payload, func(f field) error {
		switch {
		case f.is(boundSQLField, protowire.BytesType):
			query = string(f.data)
		case !f.is(boundParamField, protowire.BytesType):
			return f.unknown()
		case len(params) == param.MaxCount:
			return fmt.Errorf("there are more than %d parameters", param.MaxCount)
		default:
			p, err := parseParam(f.data)
			if err != nil {
				return fmt.Errorf("parameter %d: %w", len(params)+1, err)
			}
			params = append(params, p)
		}
		return nil
	})
	if err == nil && !utf8.ValidString(query) {
		err = errInvalidUTF8
	}
	if err != nil {
		return fmt.Errorf("the payload is not a BoundQuery: %w", err)
	}
	req.Query, req.Params = query, params
	return nil
}

func parseParam(message []byte) (p param.Param, err error) {
	hasValue := false
	err = eachValue(message, func(f field) (err error) {
		if f.is(nameField, protowire.BytesType) {
			p.Name = string(f.data)
			return nil
		}
		hasValue = true
		p.Value, err = parseValue(f)
		return err
	})
	if err == nil && !hasValue {
		err = errors.New("it has no value")
	}
	return p, err
}

func parseValue(f field) (param.Value, error) {
	switch {
	case f.is(nullField, protowire.VarintType):
		return param.Null(), nil
	case f.is(boolField, protowire.VarintType):
		return param.Bool(f.bits != 0), nil
	case f.is(intField, protowire.VarintType):
		return param.Int(protowire.DecodeZigZag(f.bits)), nil
	case f.is(floatField, protowire.Fixed64Type):
		return param.Float(math.Float64frombits(f.bits)), nil
	case f.is(textField, protowire.BytesType):
		return param.Text(string(f.data)), nil
	case f.is(bytesField, protowire.BytesType):
		return param.Bytes(f.data), nil
	case f.is(timeField, protowire.BytesType):
		return parseInstant(f.data)
	case f.is(decimalField, protowire.BytesType):
		return param.Parse(param.KindDecimal, string(f.data))
	}
	return param.Value{}, f.unknown()
}

func parseInstant(message []byte) (param.Value, error) {
	var seconds, nanos int64
	err := eachValue(message, func(f field) error {
		switch {
		case f.is(secondsField, protowire.VarintType):
			seconds = int64(f.bits)
		case !f.is(nanosField, protowire.VarintType):
			return f.unknown()
		case f.bits >= uint64(time.Second):
			return errors.New("a time's nanos must be from 0 to 999,999,999")
		default:
			nanos = int64(f.bits)
		}
		return nil
	})
	return param.Time(time.Unix(seconds, nanos)), err
}

// A field is one of a message's, with its value in bits or in data.
type field struct {
	number protowire.Number
	kind   protowire.Type
	bits   uint64
	data   []byte
}

func (f field) is(number protowire.Number, kind protowire.Type) bool {
	return f.number == number && f.kind == kind
}

// unknown refuses what protobuf would skip, since the query would then run with other values than were sent.
func (f field) unknown() error {
	return fmt.Errorf("this server does not know field %d of wire type %d", f.number, f.kind)
}

func eachValue(message []byte, visit func(field) error) error {
	for len(message) > 0 {
		var f field
		var size int
		f.number, f.kind, size = protowire.ConsumeTag(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		message = message[size:]
		switch f.kind {
		case protowire.VarintType:
			f.bits, size = protowire.ConsumeVarint(message)
		case protowire.Fixed64Type:
			f.bits, size = protowire.ConsumeFixed64(message)
		case protowire.BytesType:
			f.data, size = protowire.ConsumeBytes(message)
		default:
			return f.unknown()
		}
		if size < 0 {
			return protowire.ParseError(size)
		}
		if err := visit(f); err != nil {
			return err
		}
		message = message[size:]
	}
	return nil
}
