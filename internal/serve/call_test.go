package serve

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

// A manualScheduler leaves the sink and the future to the test.
type manualScheduler struct{ sched.Future }

func (s *manualScheduler) SubmitResponse(context.Context, *sched.Request) *sched.Future {
	return &s.Future
}

func block(t *testing.T) *databuffer.Buffer {
	b := datatable.NewBuilder(t.Context(), datatable.Schema{{Name: "n", Type: datatable.TypeLong}}, datatable.Options{})
	b.Long(1)
	require.NoError(t, b.EndRow())
	buf, err := b.Finish()
	require.NoError(t, err)
	return buf
}

// A scheduler that wraps another may give up while the inner one still streams.
// A block after the closing table would be taken for part of the next answer.
func TestNoBlockFollowsTheLastTable(t *testing.T) {
	databuffertest.CheckLeaks(t)
	var scheduler manualScheduler
	var server Server
	require.NoError(t, server.Configure(Config{Scheduler: &scheduler}))
	var call Call
	link := &loggingLink{onSend: func() { scheduler.Settle(nil, errors.New("gave up")) }}
	server.Init(t.Context(), &call, server.Join(), link)
	call.Start(Arrival{Streaming: true})
	require.NoError(t, call.Request.Sink(t.Context(), block(t)))
	assert.ErrorIs(t, call.Request.Sink(t.Context(), block(t)), sched.ErrInternal)
	assert.Equal(t, []string{"block", "last"}, link.events)
}

type loggingLink struct {
	Link
	onSend func()
	events []string
}

func (l *loggingLink) Send(_ context.Context, block *databuffer.Buffer) error {
	block.Release()
	l.onSend()
	l.events = append(l.events, "block")
	return nil
}

func (l *loggingLink) Finish(response Response) {
	response.Last.Release()
	l.events = append(l.events, "last")
}
