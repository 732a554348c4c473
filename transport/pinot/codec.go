package pinot

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// defaultTimeout is that of Pinot's servers.
const defaultTimeout = 15 * time.Second

// Codec returns the codec of a TCP server whose frames are InstanceRequests.
//
// A request's Options are the query's, its Group is the table unless an option
// names another, and its Timeout is 15 seconds unless an option or the server's
// Intake sets one.
func Codec() transport.Codec { return transport.Codec{Decode: decodeFrame} }

func decodeFrame(frame []byte, req *sched.Request) (transport.Action, error) {
	r := newReader(frame)
	query := r.instanceRequest(&req.ID)
	if err := r.finish("InstanceRequest"); err != nil {
		return transport.Answer, err
	}
	req.Segments = query.Segments
	query.attachTo(req)
	return transport.Answer, nil
}

// DecodePayload reads a BrokerRequest into req, with the defaults of [Codec]. It
// is meant for the field of the same name in grpcstream.Service. A query option
// wins over the same key in the message's metadata.
func DecodePayload(payload []byte, req *sched.Request) error {
	r := newReader(payload)
	query := r.brokerRequest()
	if err := r.finish("BrokerRequest"); err != nil {
		return err
	}
	query.Envelope = Envelope{
		BrokerID:      req.Options["brokerId"],
		CorrelationID: req.Options["correlationId"],
		Trace:         strings.EqualFold(req.Options["enableTrace"], "true"),
		Segments:      req.Segments,
	}
	query.attachTo(req)
	return nil
}

func (q *Query) attachTo(req *sched.Request) {
	req.Body, req.Query = q, "" // text beside a payload is not what was asked
	req.Group = q.Table
	req.Timeout = cmp.Or(req.Timeout, defaultTimeout)
	// The request gets a copy, because a server removes the keys that it acts on.
	if req.Options == nil {
		req.Options = maps.Clone(q.Options)
	} else {
		maps.Copy(req.Options, q.Options)
	}
}
