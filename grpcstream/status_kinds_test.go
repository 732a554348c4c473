package grpcstream

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc/status"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

func TestAStatusKeepsEveryKind(t *testing.T) {
	kinds := []error{
		sched.ErrInternal, sched.ErrWouldDeadlock, sched.ErrClosed, sched.ErrOverloaded, sched.ErrStaleEpoch, sched.ErrQueueTimeout,
		sched.ErrResourceLimit, sched.ErrRejected, databuffer.ErrOverBudget, sched.ErrDenied, sched.ErrBadRequest,
		context.DeadlineExceeded, context.Canceled, datatable.ErrTooLarge,
	}
	for _, kind := range kinds {
		sent := StatusError(fmt.Errorf("%w: detail", kind))
		received := fromStatus(status.FromProto(status.Convert(sent).Proto()).Err())
		for _, err := range []error{sent, received} {
			assert.Equal(t, sched.ExceptionFor(kind).Code, sched.ExceptionFor(err).Code, err)
			assert.ErrorIs(t, err, kind)
			assert.Equal(t, sched.Retryable(kind), sched.Retryable(err), err)
			assert.False(t, sched.NeverRan(err), err)
		}
	}
}
