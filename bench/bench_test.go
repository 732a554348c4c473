package main

import (
	"bufio"
	"bytes"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/tablewire/tablewire/bench/internal/node"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/workload"
)

func TestMain(m *testing.M) {
	node.RunIfChild()
	goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) // gnet starts goroutines when it is imported
}

// smallPlan still gives a stream several blocks.
func smallPlan() plan { return plan{rounds: 1, shrink: 25} }

func TestEveryComparisonPassesItsChecks(t *testing.T) {
	for _, c := range comparisons() {
		t.Run(c.name, func(t *testing.T) {
			databuffertest.CheckLeaks(t)
			_, err := c.run(t.Context(), smallPlan())
			if errors.Is(err, errSkipped) {
				t.Skip(err)
			}
			require.NoError(t, err)
		})
	}
}

func TestSendChecksNoticeAWrongResult(t *testing.T) {
	databuffertest.CheckLeaks(t)
	f := &fixture{plan: smallPlan(), ctx: t.Context()}
	defer f.close()
	result, err := newReadyResult(f, false)
	require.NoError(t, err)

	damaged := result.last.Bytes()
	damaged[len(damaged)/2] ^= 1
	s, err := receiveFrames(f, result, serveRaw(framed(damaged)))
	require.NoError(t, err)
	assert.ErrorContains(t, s.check(), "column")

	s, err = receiveFrames(f, result, serveRaw(framed(damaged[:100])))
	require.NoError(t, err)
	_, err = s.measure()
	assert.ErrorContains(t, err, "got 100 bytes")

	assert.ErrorContains(t, result.verify(func(func(*datatable.Table) error) error { return nil }), "got 0 rows")
}

func TestArrowChecksNoticeAWrongResult(t *testing.T) {
	sent := workload.NewMixed(10)
	sent.Customer[3], sent.Customer[4] = sent.Customer[4], sent.Customer[3]
	var stream bytes.Buffer
	source := newArrowSource(sent, byColumns)
	w := ipc.NewWriter(&stream, ipc.WithSchema(source.schema))
	require.NoError(t, errors.Join(source.writeTo(w.Write), w.Close()))
	r, err := ipc.NewReader(&stream)
	require.NoError(t, err)
	assert.ErrorContains(t, verifyBatches(r, workload.NewMixed(10)), "differs from the workload")
}

func TestTextChecksNoticeAWrongResult(t *testing.T) {
	sent := workload.NewLineitem(10)
	sent.Tax[7].Lo++
	for _, format := range []textFormat{{write: writeCSV, verify: verifyCSV}, {write: writeNDJSON, verify: verifyNDJSON}} {
		var body bytes.Buffer
		out := bufio.NewWriter(&body)
		require.NoError(t, errors.Join(format.write(out, newTextRows(sent)), out.Flush()))
		verifyAs := func(want *workload.Lineitem) error {
			return format.verify(bytes.NewReader(body.Bytes()), newTextRows(want))
		}
		assert.NoError(t, verifyAs(sent))
		assert.ErrorContains(t, verifyAs(workload.NewLineitem(10)), `row 7, column "l_tax"`)
		assert.ErrorContains(t, verifyAs(workload.NewLineitem(5)), "want 5")
	}
}

func TestMatrixChecksNoticeALostNull(t *testing.T) {
	databuffertest.CheckLeaks(t)
	careless := shape[int32]{
		column: plain(datatable.TypeInt), arrowAt: valueAt[int32],
		set:    func(b *datatable.Builder, c cells[int32]) { setInts(b, cells[int32]{values: c.values}) },
		append: func(b array.Builder, c cells[int32]) { appendInts(b, cells[int32]{values: c.values}) },
	}
	f, c := &fixture{plan: smallPlan(), ctx: t.Context()}, cells[int32]{values: []int32{1, 0}, nulls: nullMask{false, true}}
	rival, err := careless.arrowSide(f, c)
	require.NoError(t, err)
	assert.ErrorContains(t, rival.check(), "differs from the workload")
	assert.ErrorContains(t, careless.tableSide(f, c).check(), "differs from the workload")
}
