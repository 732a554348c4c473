package pinot_test

import (
	"encoding/binary"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport/pinot"
)

// The compact protocol's types, for writing what Pinot's classes would not.
const (
	typeTrue   = 1
	typeI32    = 5
	typeI64    = 6
	typeString = 8
	typeList   = 9
	typeMap    = 11
	typeStruct = 12
)

func uvarint(n int) string          { return string(binary.AppendUvarint(nil, uint64(n))) }
func varint(n int) string           { return string(binary.AppendVarint(nil, int64(n))) }
func text(s string) string          { return uvarint(len(s)) + s }
func listOf(n int, typ byte) string { return string([]byte{0xf0 | typ}) + uvarint(n) }

func field(id int, typ byte, value string) string { return string([]byte{typ}) + varint(id) + value }
func child(id int, fields string) string          { return field(id, typeStruct, fields+"\x00") }

func brokerRequest(queryFields string) string { return child(17, queryFields) + "\x00" }
func filter(expression string) string         { return child(4, expression) }
func constant(fields string) string           { return field(1, typeI32, varint(0)) + child(3, fields) }

func frameOf(queryFields string) []byte {
	return []byte(field(1, typeI64, varint(7)) + field(2, typeStruct, brokerRequest(queryFields)) + "\x00")
}

// opening is a function up to the first of its operands.
func opening(operands int) string {
	return field(1, typeI32, varint(2)) + field(2, typeStruct, field(1, typeString, text("NOT"))+field(2, typeList, listOf(operands, typeStruct)))
}

func nested(depth int) string {
	return strings.Repeat(opening(1), depth) + constant(field(1, typeTrue, "")) + strings.Repeat("\x00\x00", depth)
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	for want, frame := range map[string][]byte{
		"field 4 of PinotQuery: its type is STRING, not STRUCT": frameOf(field(4, typeString, text("a > 1"))),
		"field 3 of PinotQuery: its type is I32, not STRUCT":    frameOf(field(3, typeList, listOf(1, typeI32)+"\x00")),
		"Expression lacks its required field 1":                 frameOf(filter("")),
		"an Expression of type 2 holds no such value":           frameOf(filter(field(1, typeI32, varint(2)))),
		"an Expression of type 9 holds no such value":           frameOf(filter(field(1, typeI32, varint(9)))),
		"an Expression of type 0 holds no such value":           frameOf(filter(constant(""))),
		"field 40 of Literal: unknown kind of literal":          frameOf(filter(constant(field(40, typeTrue, "")))),
		"more than one value":                                   frameOf(filter(constant(field(1, typeTrue, "") + field(9, typeTrue, "")))),
		"a decimal takes 3 to 65536 bytes, not 2":               frameOf(filter(constant(field(10, typeString, text("ab"))))),
		"the limit is -1":                                       frameOf(field(8, typeI32, varint(-1))),
		"the offset is -2":                                      frameOf(field(9, typeI32, varint(-2))),
		`"\xff" is not UTF-8`:                                   frameOf(child(2, field(1, typeString, text("\xff")))),
		"unknown join type 4":                                   frameOf(child(2, child(3, field(1, typeI32, varint(4))))),
		"deeper than the limit of 2048":                         frameOf(filter(nested(100_000))),
		"Depth limit exceeded":                                  frameOf(strings.Repeat(field(99, typeStruct, ""), 100_000)),
		"over the limit of 2097152 elements":                    frameOf(field(14, typeList, listOf(3<<20, typeList)+strings.Repeat("\x05", 3<<20))),
		"2 bytes follow its end":                                append(frameOf(""), 0, 0),
		"BrokerRequest lacks its required field 17":             []byte(field(1, typeI64, varint(7)) + child(2, "") + "\x00"),
		"InstanceRequest lacks its required field 2":            []byte(field(1, typeI64, varint(7)) + "\x00"),
	} {
		req, err := decode(frame)
		assert.ErrorContains(t, err, want)
		assert.EqualValues(t, 7, req.ID, want)
	}
}

func TestAThousandNestedFunctionsPass(t *testing.T) {
	_, q := mustDecode(t, frameOf(filter(nested(1000))))
	want := literal(true)
	for range 1000 {
		want = call("NOT", want)
	}
	assert.Equal(t, want, q.Filter)
}

func TestUnknownFieldsAreSkipped(t *testing.T) {
	unknown := field(90, typeTrue, "") + child(-3, field(1, typeList, listOf(2, typeTrue)+"\x01\x02"))
	_, q := mustDecode(t, frameOf(unknown+field(8, typeI32, varint(3))+unknown))
	assert.Equal(t, &pinot.Query{Limit: 3}, q)
}

func TestJoinsAndSubqueries(t *testing.T) {
	left, right := field(1, typeString, text("a")), child(2, filter(constant(field(10, typeString, text("\xff\xff\xff\x7f")))))
	_, q := mustDecode(t, frameOf(child(2, child(3, field(1, typeI32, varint(1))+child(2, left)+child(3, right)+child(4, nested(0))))))
	require.NotNil(t, q.Join)
	assert.Equal(t, pinot.LeftJoin, q.Join.Type)
	assert.Equal(t, "a", q.Join.Left.Table)
	assert.Equal(t, literal(true), q.Join.Condition)
	decimal, err := datatable.ParseDecimal("-1.29E+3")
	require.NoError(t, err)
	assert.Equal(t, literal(decimal), q.Join.Right.Subquery.Filter)
}

func TestPayloadTakesItsEnvelopeFromTheMessage(t *testing.T) {
	req := &sched.Request{Query: "ignored", Segments: []string{"s"}, Options: map[string]string{
		"brokerId": "b", "correlationId": "c", "enableTrace": "TRUE", "pool": "outer",
	}}
	options := field(11, typeMap, uvarint(1)+"\x88"+text("pool")+text("inner"))
	require.NoError(t, pinot.DecodePayload([]byte(brokerRequest(child(2, field(1, typeString, text("t")))+options)), req))
	assert.Equal(t, &sched.Request{
		Segments: []string{"s"}, Group: "t", Timeout: 15 * time.Second,
		Options: map[string]string{"brokerId": "b", "correlationId": "c", "enableTrace": "TRUE", "pool": "inner"},
		Body: &pinot.Query{
			Envelope: pinot.Envelope{BrokerID: "b", CorrelationID: "c", Trace: true, Segments: []string{"s"}},
			Source:   pinot.Source{Table: "t"}, Limit: 10, Options: map[string]string{"pool": "inner"},
		},
	}, req)
}

func TestAllocationFollowsTheInputNotItsClaims(t *testing.T) {
	padding := strings.Repeat("\x00", 1<<16)
	for name, frame := range map[string][]byte{
		"string":       frameOf(child(2, field(1, typeString, uvarint(90<<20)+padding))),
		"list":         frameOf(field(3, typeList, listOf(1<<20, typeStruct)+padding)),
		"map":          frameOf(field(11, typeMap, uvarint(1<<20)+"\x88"+padding)),
		"nested lists": frameOf(filter(strings.Repeat(opening(10_000), 200) + padding)),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := decode(frame)
		runtime.ReadMemStats(&after)
		require.Error(t, err, name)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8*len(frame)), name)
	}
}
