package pinot_test

import (
	"bytes"
	"encoding/json"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport/pinot"
)

var vectorNames = []string{"minimal", "selection", "group_by_all_fields", "logical_table"}

func vector(t testing.TB, file string) []byte {
	data, err := os.ReadFile(filepath.Join("../../testdata/pinot-vectors/requests", file))
	require.NoError(t, err)
	return data
}

func decode(frame []byte) (*sched.Request, error) {
	req := new(sched.Request)
	_, err := pinot.Codec().Decode(frame, req)
	return req, err
}

func mustDecode(t *testing.T, frame []byte) (*sched.Request, *pinot.Query) {
	req, err := decode(frame)
	require.NoError(t, err)
	return req, req.Body.(*pinot.Query)
}

func call(name string, operands ...pinot.Expression) pinot.Expression {
	return pinot.Function{Name: name, Operands: operands}
}

func literal[T pinot.Value](value T) pinot.Expression { return pinot.Literal[T]{Value: value} }

type column = pinot.Identifier

func TestVectorsGiveWhatPinotReads(t *testing.T) {
	type physicalTable struct {
		Name                       string `json:"tableName"`
		Segments, OptionalSegments []string
	}
	type envelope struct {
		RequestID                        int64
		BrokerID, CID, TableName         string
		EnableTrace                      bool
		Limit, Offset                    int
		SelectList                       []column
		QueryOptions                     map[string]string
		SearchSegments, OptionalSegments []string
		TableSegmentsInfoList            []physicalTable
	}
	for _, name := range vectorNames {
		t.Run(name, func(t *testing.T) {
			var want envelope
			decoder := json.NewDecoder(bytes.NewReader(vector(t, name+".json")))
			decoder.DisallowUnknownFields()
			require.NoError(t, decoder.Decode(&want))

			frame := vector(t, name+".bin")
			req, q := mustDecode(t, frame)
			clear(frame)
			got := envelope{
				RequestID: req.ID, BrokerID: q.BrokerID, CID: q.CorrelationID, TableName: q.Table, EnableTrace: q.Trace,
				Limit: q.Limit, Offset: q.Offset, QueryOptions: q.Options, SearchSegments: q.Segments, OptionalSegments: q.OptionalSegments,
			}
			for _, e := range q.Select {
				name, _ := e.(column)
				got.SelectList = append(got.SelectList, name)
			}
			for _, table := range q.PhysicalTables {
				got.TableSegmentsInfoList = append(got.TableSegmentsInfoList, physicalTable(table))
			}
			assert.Equal(t, want, got)
			assert.Equal(t, want.QueryOptions, req.Options)
			assert.Equal(t, want.SearchSegments, req.Segments)
			assert.Equal(t, want.TableName, req.Group)
		})
	}
}

func TestEveryClauseAndLiteralIsKept(t *testing.T) {
	frame := vector(t, "group_by_all_fields.bin")
	_, q := mustDecode(t, frame)
	clear(frame)
	sum := call("sum", column("n"))
	assert.Equal(t, []pinot.Expression{column("país"), call("as", sum, column("total")), literal[int32](1), column("day")}, q.Select)
	assert.Equal(t, call("AND",
		call("IN", column("x"), literal(true), literal(false), literal[int32](-3), literal[int32](-300),
			literal[int32](math.MinInt32), literal[int64](math.MinInt64), literal(-2.5), literal("größe"),
			literal([]byte{0, 0xff, 0x0c}), pinot.Null{}, literal(datatable.Decimal{Unscaled: big.NewInt(12345), Scale: 2}),
			literal[float32](1.5), literal([]int32{1, -2}), literal([]int64{1 << 40}), literal([]float32{}),
			literal([]float64{0.5, 1e300}), literal([]string{"", "a"})),
		call("NOT", call("EQUALS", column("k"), literal("v"))),
	), q.Filter)
	assert.Equal(t, []pinot.Expression{column("país"), column("day")}, q.GroupBy)
	assert.Equal(t, [][]int32{{0, 1}, {0}, {}}, q.GroupingSets)
	assert.Equal(t, call("GREATER_THAN", sum, literal[int64](5)), q.Having)
	assert.Equal(t, []pinot.Expression{call("desc", sum)}, q.OrderBy)
	assert.Equal(t, []pinot.Hint{{Original: call("todays", column("ts")), Override: column("day")}}, q.Hints)
	assert.False(t, q.Explain)
}

func TestTheServersTimeoutWinsOverPinotsDefault(t *testing.T) {
	req, _ := mustDecode(t, vector(t, "minimal.bin"))
	assert.Equal(t, 15*time.Second, req.Timeout)

	req = &sched.Request{Timeout: time.Minute}
	_, err := pinot.Codec().Decode(vector(t, "minimal.bin"), req)
	require.NoError(t, err)
	assert.Equal(t, time.Minute, req.Timeout)
}

func TestEveryTruncationIsRefusedUnderTheRequestsID(t *testing.T) {
	frame := vector(t, "group_by_all_fields.bin")
	for n := range frame {
		req, err := decode(frame[:n])
		require.Error(t, err, "%d bytes", n)
		assert.Nil(t, req.Body)
		if n >= 2 {
			assert.EqualValues(t, -5, req.ID)
		}
	}
}
