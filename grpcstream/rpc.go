package grpcstream

import (
	"context"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/pb"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

// An rpc is one call of Submit.
type rpc struct {
	serve.Call
	service *Service
	sender  *sender
}

func (r *rpc) run(streaming bool) serve.Response {
	var sink sched.Sink
	if streaming {
		sink = func(ctx context.Context, block *databuffer.Buffer) error { return r.send(ctx, block, dataResponse) }
	}
	finished := make(chan serve.Response, 1)
	r.Start(sink, func(response serve.Response) { finished <- response })
	for draining, gaveUp := r.service.draining, r.sender.gaveUp; ; {
		select {
		case response := <-finished:
			return response
		case <-draining:
			draining = nil
			r.CancelIfWaiting()
		case <-gaveUp:
			gaveUp = nil
			r.Cancel(r.sender.cause())
		}
	}
}

func (r *rpc) sendResponse(ctx context.Context, response serve.Response, streaming bool) error {
	defer r.End()
	if !streaming {
		return r.send(ctx, response.Last, wholeResponse)
	}
	if response.Block != nil {
		if err := r.send(ctx, response.Block, dataResponse); err != nil {
			response.Last.Release()
			return err
		}
	}
	return r.send(ctx, response.Last, closingResponse)
}

func (r *rpc) send(ctx context.Context, table *databuffer.Buffer, responseType string) error {
	if err := r.sender.cause(); err != nil {
		table.Release()
		r.Drop()
		return err
	}
	envelope := &pb.ServerResponse{Metadata: map[string]string{responseTypeKey: responseType}}
	err := r.sender.send(ctx, &Message{Envelope: envelope, Field: payloadField, Payload: table})
	if err != nil {
		r.Drop()
	}
	return err
}

func (r *rpc) setStalled(stalled bool) { r.SetStalled(stalled, r.sender.shed) }
