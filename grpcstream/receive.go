package grpcstream

import (
	"fmt"
	"time"

	"google.golang.org/grpc"

	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

// receive gives RecvMsg a goroutine, since only the end of the call interrupts it.
func (s *Service) receive(stream grpc.ServerStream, flow *inflow) (*pb.ServerRequest, error) {
	a := &arrival{ended: make(chan error, 2)}
	flow.begin(&s.core, a)
	wireSize := 0
	defer func() { flow.end(a, wireSize) }()
	go func() {
		var err error
		defer func() { a.ended <- err }()
		defer s.core.Recover(&err, "RecvMsg")
		err = stream.RecvMsg(&a.msg)
	}()
	timeout := s.core.ReadTimeout
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case err := <-a.ended:
		if err != nil {
			return nil, err
		}
		if !compressed(stream.Context()) {
			wireSize = contentSize(&a.msg)
		}
		return &a.msg, nil
	case <-timer.C:
		return nil, badRequest{fmt.Errorf("%w: it was not finished within %v", sched.ErrBadRequest, timeout)}
	}
}

func contentSize(msg *pb.ServerRequest) int {
	return serve.TextSize(msg.GetSql(), msg.GetSegments(), msg.GetMetadata()) + len(msg.GetPayload())
}
