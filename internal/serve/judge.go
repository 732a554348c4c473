package serve

import (
	"context"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/sched"
)

// Judge is for a call that runs no query, such as one that lists tables. It puts
// the request that receive decodes through the intake and the limits, and then calls answer.
func (s *Server) Judge(ctx context.Context, conn *Conn, receive func(*sched.Request) (Arrival, error), answer func(context.Context, *sched.Request) error) (err error) {
	j := &judgement{verdict: make(chan error, 1)}
	s.Init(ctx, &j.Call, conn, j)
	j.onAdmission = func() { j.verdict <- nil }
	defer j.End()
	defer s.Recover(&err, "a call that runs no query")

	defer conn.inFlight.Add(-1)
	arrival, overLimit, err := j.receive(receive)
	if err != nil {
		return err
	}
	j.start(arrival, overLimit)
	if err := <-j.verdict; err != nil {
		return err
	}
	ctx, cancel := j.withTimeout()
	defer cancel()
	return answer(ctx, &j.Request)
}

func (c *Call) withTimeout() (context.Context, context.CancelFunc) {
	if c.Request.Timeout > 0 {
		return context.WithTimeout(c.ctx, c.Request.Timeout)
	}
	return context.WithCancel(c.ctx)
}

// receive counts a request as in flight, and then decodes it. Counting comes first, or a
// peer could open any number of calls and never send their requests. The caller takes it
// off the count. overLimit, if set, is why it must be refused.
func (c *Call) receive(decode func(*sched.Request) (Arrival, error)) (arrival Arrival, overLimit, err error) {
	limit := c.server.MaxInFlight
	excess := int(c.conn.inFlight.Add(1)) - limit
	overLimit = c.conn.refusal
	if excess > 0 {
		overLimit = tooManyRequests(limit)
	}
	if excess > limit {
		err = overLimit // too many even to refuse in a table, which means waiting for each request's id
	} else {
		arrival, err = decode(&c.Request)
	}
	if err != nil {
		err = fate.NeverRan(err)
		if c.ctx.Err() == nil {
			c.server.ReportRefusal(&c.Request, err)
		}
	}
	return arrival, overLimit, err
}

// A judgement is the [Link] of a call that never reaches the scheduler.
type judgement struct {
	Call
	verdict chan error
}

func (j *judgement) Finish(refusal Response) {
	refusal.Last.Release()
	j.verdict <- refusal.Err
}

func (*judgement) Send(context.Context, *databuffer.Buffer) error { return errSinkMisused }
func (*judgement) AwaitRoom() func(context.Context) error         { return nil }
func (*judgement) Shed(error)                                     {}
