package serve

import (
	"fmt"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched"
)

// Failure returns the frame that answers req with err, or nil if the codec cannot make one.
func (s *Server) Failure(req *sched.Request, err error) *databuffer.Buffer {
	if s.encoder == nil {
		return sched.ErrorResponse(req.ID, err)
	}
	empty := databuffer.Join()
	defer empty.Release()
	frame, err := s.encode(sched.Reply{Request: req, Body: empty, Last: true, Err: err})
	if err != nil {
		s.Logger.Error("tablewire: cannot encode a failure", "request", req.ID, "error", err)
	}
	return frame
}

func (c *Call) encodeLast(body *databuffer.Buffer, partial error, _ bool) (r Response, err error) {
	if size, limit := int64(body.Len()), c.Request.MaxResponseBytes; limit > 0 && size > limit {
		return r, &datatable.SizeError{Size: size, Limit: limit}
	}
	r.Last, err = c.server.encode(sched.Reply{Request: &c.Request, Body: body, Last: true, Err: partial})
	return r, err
}

func (s *Server) encode(reply sched.Reply) (made *databuffer.Buffer, err error) {
	defer func() {
		if err != nil {
			made.Release()
			made = nil
		}
	}()
	defer s.Recover(&err, "Codec.Encode")
	// With a handle of its own, a codec that releases Body fails one request and not the process.
	reply.Body = reply.Body.Retain()
	defer reply.Body.Release()
	frame := s.encoder(reply)
	switch frame {
	case nil:
		return nil, fmt.Errorf("%w: Codec.Encode returned nil", sched.ErrInternal)
	case reply.Body:
		frame = frame.Retain()
	}
	if size := frame.Len(); size > datatable.MaxTableBytes {
		return frame, &datatable.SizeError{Size: int64(size), Limit: datatable.MaxTableBytes}
	}
	return frame, nil
}
