package main

import (
	"bytes"
	"errors"
	"testing"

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
