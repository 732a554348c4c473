package serve

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
)

func TestReaderMayLeaveOnceEverythingIsWritten(t *testing.T) {
	sender := new(Roster).Join().NewSender(time.Minute, func(bool) {}, func(error) {})
	defer sender.Close()
	ctx, leave := context.WithCancel(t.Context())
	require.NoError(t, sender.Send(ctx, databuffer.Wrap([]byte("rows")), func(w Write) error {
		w.Payload.Release()
		return nil
	}))
	leave()
	for range 64 { // a select would choose at random
		require.NoError(t, sender.Wait(ctx))
	}
}
