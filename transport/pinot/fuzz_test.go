package pinot_test

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport/pinot"
)

// FuzzDecode checks that any bytes cost memory in proportion to their length,
// and are refused unless they are one Thrift struct. What is accepted is a whole
// tree that outlives its frame, and is the same through either entry point.
func FuzzDecode(f *testing.F) {
	for _, name := range vectorNames {
		f.Add(vector(f, name+".bin"))
	}
	table := field(1, typeString, text("t"))
	join := child(3, field(1, typeI32, varint(1))+child(2, table)+child(3, child(2, child(2, table))))
	f.Add([]byte(brokerRequest(filter(nested(3)))))
	f.Add([]byte(brokerRequest(child(2, join) + field(99, typeMap, uvarint(1)+"\x88"+text("k")+text("v")))))
	f.Fuzz(func(t *testing.T, data []byte) {
		readChecked(t, data, decodeFrame)
		if tree := readChecked(t, data, pinot.DecodePayload); tree != "" {
			frame := field(1, typeI64, varint(7)) + field(2, typeStruct, string(data)) + "\x00"
			require.Equal(t, tree, readChecked(t, []byte(frame), decodeFrame))
		}
	})
}

func decodeFrame(frame []byte, req *sched.Request) error {
	_, err := pinot.Codec().Decode(frame, req)
	return err
}

// readChecked returns the query as text, or nothing if it is refused.
func readChecked(t *testing.T, data []byte, read func([]byte, *sched.Request) error) string {
	var req sched.Request
	var before, after runtime.MemStats
	lent := slices.Clone(data)
	runtime.ReadMemStats(&before)
	err := read(lent, &req)
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(256<<10+256*len(data)))
	if err != nil {
		require.ErrorContains(t, err, "pinot: cannot read a Thrift")
		require.Nil(t, req.Body)
		return ""
	}

	input := &thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(data)}
	require.NoError(t, thrift.Skip(t.Context(), thrift.NewTCompactProtocolConf(input, nil), thrift.STRUCT, len(data)+1))
	require.Zero(t, input.Len(), "bytes follow the struct")

	var tree, later strings.Builder
	printer{t, &tree}.query(req.Body.(*pinot.Query))
	clear(lent)
	printer{t, &later}.query(req.Body.(*pinot.Query))
	require.Equal(t, tree.String(), later.String(), "the query shares memory with its frame")
	return tree.String()
}

// A printer writes a tree without addresses, and fails on what its types rule out.
type printer struct {
	t   *testing.T
	out io.Writer
}

func (p printer) query(q *pinot.Query) {
	require.GreaterOrEqual(p.t, min(q.Limit, q.Offset), 0)
	fmt.Fprintln(p.out, q.Envelope, q.GroupingSets, q.Limit, q.Offset, q.Explain, q.Options)
	p.source(q.Source)
	p.expressions(q.Select...)
	p.expressions(q.GroupBy...)
	p.expressions(q.OrderBy...)
	p.optional(q.Filter)
	p.optional(q.Having)
	for _, hint := range q.Hints {
		p.expressions(hint.Original, hint.Override)
	}
}

func (p printer) source(s pinot.Source) {
	fmt.Fprintf(p.out, "from %q\n", s.Table)
	if s.Subquery != nil {
		p.query(s.Subquery)
	}
	if s.Join != nil {
		require.True(p.t, pinot.InnerJoin <= s.Join.Type && s.Join.Type <= pinot.FullJoin)
		p.source(s.Join.Left)
		p.source(s.Join.Right)
		p.optional(s.Join.Condition)
	}
}

func (p printer) optional(e pinot.Expression) {
	if e != nil {
		p.expressions(e)
	}
}

func (p printer) expressions(all ...pinot.Expression) {
	fmt.Fprintln(p.out, len(all), "expressions")
	for _, e := range all {
		require.NotNil(p.t, e)
		if function, ok := e.(pinot.Function); ok {
			fmt.Fprintf(p.out, "call %q\n", function.Name)
			p.expressions(function.Operands...)
		} else {
			fmt.Fprintf(p.out, "%T %[1]v\n", e)
		}
	}
}
