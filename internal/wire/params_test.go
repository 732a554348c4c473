package wire

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/tablewire/tablewire/datatable/param"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/sched"
)

func boundRequest(t require.TestingT) *sched.Request {
	price, err := param.Parse(param.KindDecimal, "12.50")
	require.NoError(t, err)
	return &sched.Request{Query: "q", Params: append(param.Positional(
		param.Null(), param.Bool(false), param.Int(math.MinInt64), param.Float(0.5), param.Text(""), param.Bytes([]byte{255}), param.Time(time.Unix(-1, 7)),
	), param.Named("price", price))}
}

func TestBoundQueryIsWhatTheProtoFileSays(t *testing.T) {
	req := boundRequest(t)
	req.Options = map[string]string{keyPayloadType: "sql"}
	frame, err := AppendRequest(t.Context(), nil, req, 1, Answer)
	require.NoError(t, err)
	var msg pb.ServerRequest
	require.NoError(t, proto.Unmarshal(frame, &msg))
	assert.True(t, proto.Equal(&msg, Encode(t.Context(), req, 1, Answer)))
	assert.Equal(t, "boundQuery", msg.GetMetadata()[keyPayloadType], "no option may hide the parameters")
	assert.Empty(t, msg.GetSql(), "a server that ignores the payload has nothing to run")

	var got pb.BoundQuery
	require.NoError(t, proto.Unmarshal(msg.GetPayload(), &got))
	assert.True(t, proto.Equal(&got, &pb.BoundQuery{Sql: "q", Params: []*pb.Param{
		{Value: &pb.Param_Null{Null: true}}, {Value: &pb.Param_Bool{}}, {Value: &pb.Param_Int{Int: math.MinInt64}},
		{Value: &pb.Param_Float{Float: 0.5}}, {Value: &pb.Param_Text{}}, {Value: &pb.Param_Bytes{Bytes: []byte{255}}},
		{Value: &pb.Param_Time{Time: &pb.Instant{Seconds: -1, Nanos: 7}}}, {Name: "price", Value: &pb.Param_Decimal{Decimal: "12.50"}},
	}}), got.String())
}

func TestBadBoundQueries(t *testing.T) {
	one := func(message []byte) []byte { return appendBytes(nil, boundParamField, message) }
	_, tooMany := body(&sched.Request{Params: make([]param.Param, param.MaxCount+1)})
	for want, payload := range map[string][]byte{
		"it has no value":        one(appendString(nil, nameField, "a")),
		"does not know field 10": one(appendVarint(nil, 10, 1)),
		"does not know field 6":  one(appendVarint(nil, textField, 1)),
		"nanos must be":          one(appendBytes(nil, timeField, appendVarint(nil, nanosField, 1e9))),
		"want a decimal":         one(appendString(nil, decimalField, "1; DROP")),
		"unexpected EOF":         tooMany[:3],
		"more than 65535":        tooMany,
	} {
		assert.ErrorContains(t, DecodeBoundQuery(payload, new(sched.Request)), want)
	}
	assert.ErrorContains(t, DecodeBoundQuery(nil, &sched.Request{Query: "q"}), "sql must be empty")
}

func FuzzBoundQuery(f *testing.F) {
	_, seed := body(boundRequest(f))
	f.Add(seed)
	f.Fuzz(func(t *testing.T, payload []byte) {
		var req, again sched.Request
		if DecodeBoundQuery(payload, &req) != nil || param.Validate(req.Params) != nil || len(req.Params) == 0 {
			return
		}
		_, encoded := body(&req)
		require.NoError(t, proto.Unmarshal(encoded, new(pb.BoundQuery)))
		require.NoError(t, DecodeBoundQuery(encoded, &again))
		require.Equal(t, req, again)
	})
}
