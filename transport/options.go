package transport

import (
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

// Limits bound what one peer can cost a server. The zero value has the defaults.
type Limits struct {
	// MaxRequestBytes is the largest request frame. A larger one gets
	// [sched.ErrBadRequest] and is skipped. It also ends its connection, unless
	// its first KiB gives its id. Zero means 16 MiB.
	MaxRequestBytes int
	// MaxInFlight is how many requests of one connection may be waiting or
	// running. Others get [sched.ErrOverloaded]. Zero means 1,024.
	MaxInFlight int
	// MaxConnections is how many connections may be open. Others get
	// [sched.ErrOverloaded] and are closed. Zero means 65,536.
	MaxConnections int
	// ReadTimeout is how long a peer has to finish a frame or a TLS handshake
	// that it has begun. An idle connection has no limit. Zero means 30 seconds.
	ReadTimeout time.Duration
	// WriteTimeout is how long a peer has to take each block of a stream, or
	// each 1 MiB or so of a whole response. Zero means 30 seconds.
	WriteTimeout time.Duration
	// RequestBudget bounds the memory of all requests together. One that does not
	// fit gets [sched.ErrOverloaded]. Nil means 256 MiB for this server alone.
	RequestBudget *RequestBudget
}

// A RequestBudget bounds the memory of requests that are arriving, waiting or
// being answered. Any servers may share one, a grpcstream.Service included.
//
// Its field Limit is in bytes, and zero means 256 MiB. Its method InUse returns
// the bytes held now. A quarter is kept for requests of up to 64 KiB. However
// low the limit is, one request of MaxRequestBytes is admitted.
//
// How full a request may make the budget depends on its kind:
//
//	over 64 KiB, at any priority    3/4
//	up to 64 KiB                    7/8
//	up to 64 KiB, and High          15/16
//	up to 64 KiB, still arriving    3/4, and then the last 1/16
//
// One request at a time may pass the limit, if it is larger than its whole share or is the
// only one over 64 KiB. One more large request stands outside the limit while its response
// is written. A refusal leaves the connection open.
//
// A decoded request counts as its message and its parameters, plus 1 KiB, 80 bytes for each
// option or header, and 16 for each segment. A TCP frame that is arriving counts as its
// buffer, which is at most twice what has come. A frame of up to 4 KiB needs no room to
// arrive, so slow peers cannot keep it out. The copy made in decoding is not counted.
//
// Package prommetrics does not export the budget. Give InUse to a prometheus.GaugeFunc.
type RequestBudget = serve.Budget

// An Action is what a request frame asks for.
type Action uint8

// The actions.
const (
	// Answer asks for one table.
	Answer Action = iota
	// Stream asks for blocks and a closing table.
	Stream
	// Cancel stops the connection's request with the same ID, and has no answer of its own.
	Cancel
)

// A Codec says how a server reads requests and writes responses. The zero value
// reads protobuf ServerRequest messages and writes tables, as [Client] expects.
type Codec struct {
	// Decode fills req, which holds the server's defaults, from a frame. It must
	// copy what it keeps: the frame is reused when it returns. Its error goes to
	// the client as [sched.ErrBadRequest], so it should set req.ID first.
	// Of a request that is too large it gets only the start, to find that ID.
	//
	// What it puts in req.Body reaches the handler. The server never reuses that,
	// so it is the handler's to keep. The [RequestBudget] counts it as the size of the
	// frame, or as more if it has a method RetainedBytes() int64 that says so.
	//
	// It must refuse a payloadType that it does not know, or it will run the pings of [Nodes]
	// as empty queries.
	Decode func(frame []byte, req *sched.Request) (Action, error)

	// Encode, if set, makes the content of each response frame, in place of
	// tables that carry their request's id. Handlers may then answer with any
	// bytes. The server releases what it returns, which is usually a
	// [databuffer.Join] of a header and the reply's Body. It must not block, and
	// may be called from several goroutines at once. If it returns nil or panics,
	// the request fails, and the connection too if the failure cannot be encoded.
	//
	// A frame may be made and never sent, as when its request is cancelled, so
	// Encode should keep no state.
	//
	// A stream can fail after some of its frames, so the format must tell a reply with an Err
	// from a stream's end.
	Encode func(sched.Reply) *databuffer.Buffer
}
