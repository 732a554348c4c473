package sched

import (
	"context"
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable/param"
	"github.com/tablewire/tablewire/sched/gate"
)

// Priority orders requests strictly. The zero value is Normal.
type Priority = gate.Priority

// The priorities.
const (
	Low    = gate.Low
	Normal = gate.Normal
	High   = gate.High
)

// A Request is one query. Clients send it, servers decode it, and handlers read
// it. It must not change once it has been submitted.
type Request struct {
	// ID is copied into the metadata of every table of the response. A TCP
	// client picks another if it is zero or already in use on the connection.
	ID int64
	// Query is the text to run.
	Query string
	// Params are the values of the query's placeholders. A request that has any
	// is refused unless the handler has opted in, with [Config.AcceptParams].
	//
	// A scheduler of your own that is called in process must honour or refuse them itself.
	Params []param.Param
	// Segments names the Pinot segments to search.
	Segments []string
	// Options holds the keys that travel with the request, other than those
	// that stand for the fields of this struct.
	Options map[string]string
	// Body is what a server's codec decoded beyond these fields, such as a
	// *pinot.Query. Clients do not send it.
	Body any
	// Identity is set by a server that has [Intake.Authenticate]. Clients do not send it.
	Identity *Identity

	// Priority orders the request. A server's [Intake] may lower it. Clients do
	// not send Normal without SendPriority, so it gets the server's DefaultPriority.
	Priority Priority
	// SendPriority makes a client send Priority even if it is Normal.
	SendPriority bool
	// Idempotent says that running the request twice does no harm, so a
	// failover.Client may send it again after it may have run. Clients do not send it.
	Idempotent bool
	// Pool names the limits that admit the request. Empty means "default".
	Pool string
	// Group is the unit of fairness, such as a table or a tenant.
	Group string
	// Workload names the budget to charge. Empty means "default".
	Workload string
	// Secondary marks background work for the binary_workload policy and for budgets.
	Secondary bool
	// MemoryEstimate is the bytes reserved when the request is granted. Zero
	// reserves the minimum: a few pages, or two blocks for a stream.
	MemoryEstimate int64
	// Parts is how many goroutines [Result.Parallel] could use. Zero means the
	// scheduler's default. Clients do not send it.
	Parts int

	// Timeout bounds waiting and building together, on the server. Zero means
	// none beyond the context's, which is also what bounds a client's call.
	Timeout time.Duration
	// MaxResponseBytes limits the serialized result, summed over the blocks of
	// a stream. Zero means no limit.
	MaxResponseBytes int64

	// Sink, if set, asks for a stream. Clients ignore it.
	Sink Sink
}

// A Sink receives the blocks of a streamed result, in order, one call at a
// time: tables with a schema, or pieces of what [Result.Buffer] was given.
// It takes ownership of block, even when it fails.
// It should block until the reader has taken the block, which is what slows the
// handler, and must return soon after ctx ends.
type Sink func(ctx context.Context, block *databuffer.Buffer) error

// A Scheduler decides when requests run. [Runner] is the built-in one.
type Scheduler interface {
	// SubmitResponse returns at once, with a future of the serialized table.
	// Ending ctx abandons the request.
	//
	// If the request has a Sink, the rows may go there instead, and the future
	// then gives the closing table, which has no schema. A scheduler that
	// ignores the Sink still serves streaming clients, in one block.
	//
	// Servers call it on the goroutine that reads the connection, so it must not block.
	SubmitResponse(ctx context.Context, req *Request) *Future
}

// A Handler answers requests.
type Handler interface {
	// Handle writes the answer to res. If it returns an error, the caller gets
	// that instead. It must stop when ctx ends, and not use res after returning.
	Handle(ctx context.Context, req *Request, res *Result) error
}

// HandlerFunc makes a [Handler] of a function.
type HandlerFunc func(ctx context.Context, req *Request, res *Result) error

// Handle calls f.
func (f HandlerFunc) Handle(ctx context.Context, req *Request, res *Result) error {
	return f(ctx, req, res)
}
