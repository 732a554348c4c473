package serve

import (
	"cmp"
	"fmt"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// admit applies the request's keys, and the server's rules and limits. With
// authentication the user's check comes after that instead, to see the identity.
func (c *Call) admit(a Arrival, overLimit error) error {
	req, intake := &c.Request, &c.server.intake
	if err := cmp.Or(c.conn.register(c), overLimit); err != nil {
		return err
	}
	if err := wire.ApplyOptions(req); err != nil {
		return BadRequest(err)
	}
	limitPriority(req, intake.MaxPriority)
	if intake.Authenticate != nil {
		return c.Hold.Admit(a.Size, min(req.Priority, sched.Normal)) // until it is authenticated, it may not use the room kept for High
	}
	if err := c.check(a.Peer); err != nil {
		return err
	}
	return c.Hold.Admit(a.Size, req.Priority)
}

func limitPriority(req *sched.Request, most *sched.Priority) {
	if most != nil {
		req.Priority = min(req.Priority, *most)
	}
}

func (c *Call) check(peer sched.Peer) (err error) {
	check := c.server.intake.Check
	if check == nil {
		return nil
	}
	defer func() { c.Request.ID = c.id }()
	defer c.server.Recover(&err, "Intake.Check")
	return withKind(sched.ErrDenied, check(c.ctx, peer, &c.Request))
}

// BadRequest marks a decoder's error as the client's fault, unless it already has a kind.
func BadRequest(err error) error { return withKind(sched.ErrBadRequest, err) }

func withKind(kind, err error) error {
	if err == nil || sched.ExceptionFor(err).Code != datatable.CodeExecution {
		return err
	}
	return fmt.Errorf("%w: %w", kind, err)
}

// ReportRefusal tells the intake's observer of a request that will not reach the scheduler.
func (s *Server) ReportRefusal(req *sched.Request, err error) {
	if s.intake.OnRefusal == nil {
		return
	}
	var logged error
	defer s.Recover(&logged, "Intake.OnRefusal")
	kept := *req
	wire.TakeToken(&kept, sched.Peer{}) // remove the token, since observers may log the request
	s.intake.OnRefusal(sched.Report{Request: &kept, Err: err, Served: true})
}
