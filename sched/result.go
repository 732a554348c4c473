package sched

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/timeslice"
	"github.com/tablewire/tablewire/sched/gate"
)

// A Result is where a handler writes its answer. It takes care of request ids,
// blocks, limits and releasing. It is not safe for concurrent use, and ends
// when the handler returns. If the handler has failed, or its context has ended,
// a goroutine that goes on using the Result or its builder only gets errors.
//
// A mistake or a limit fails the request even if the handler ignores the error
// that reports it. A handler that writes nothing answers with a metadata-only
// table, or with no bytes if the server's codec encodes responses.
//
// A handler must never return nil, with its context still live, while another goroutine is
// in the builder. Setters take no lock, so that is a data race which can corrupt other
// answers.
type Result struct {
	ctx    context.Context
	req    *Request
	ticket gate.Ticket
	config Config
	stream *stream // nil for a whole response

	calls calls // guards the fields below against goroutines that outlive the handler

	notes   datatable.Notes // its Metadata is nil while that would hold only the request id
	partial error
	err     error

	schema   datatable.Schema
	isGuess  bool // the schema came from a table with no rows, and a later one may replace it
	builder  *datatable.Builder
	shared   *datatable.Table     // the rows of a whole response, while they are all one table's
	opaque   []*databuffer.Buffer // what a whole response was given by Buffer
	isOpaque bool
}

func newResult(ctx context.Context, req *Request, ticket gate.Ticket, config Config, shed context.CancelCauseFunc) *Result {
	r := &Result{ctx: ctx, req: req, ticket: ticket, config: config}
	if req.Sink != nil {
		r.stream = &stream{ctx: ctx, req: req, ticket: ticket, config: config, shed: shed, blocked: waitClock{on: config.Observe != nil}}
	}
	return r
}

// fail records err if it is the first, and stops the builder with it.
func (r *Result) fail(err error) error {
	if r.err == nil {
		r.err = err
	}
	if r.err != nil && r.builder != nil {
		r.builder.Abandon(r.err)
	}
	return r.err
}

// isBlank reports whether the answer has no schema, and no metadata but its request id.
func (r *Result) isBlank() bool { return r.schema == nil && len(r.notes.Metadata) <= 1 }

// metadata returns the answer's, to read or change.
func (r *Result) metadata() map[string]string {
	if r.notes.Metadata == nil {
		r.notes.Metadata = notesFor(r.req.ID).Metadata
	}
	return r.notes.Metadata
}

var errMixedAnswer = errors.New("sched: the handler answered both with a Buffer and with a table")

// adopt makes schema the answer's, and reports whether that agrees with what it was given before.
func (r *Result) adopt(schema datatable.Schema) bool {
	switch {
	case r.isOpaque:
		_ = r.fail(errMixedAnswer)
	case r.schema == nil || r.isGuess:
		r.schema, r.isGuess = append(datatable.Schema{}, schema...), false
		if len(r.notes.Metadata) > 1 { // more than the request id
			for key, value := range r.notes.Metadata {
				_ = r.fail(datatable.CheckMetadata(key, value))
			}
		}
	case !slices.Equal(schema, r.schema):
		_ = r.fail(r.combineSchema(schema))
	}
	return r.err == nil
}

func (r *Result) combineSchema(schema datatable.Schema) error {
	combined, err := r.schema.Combine(schema)
	if err != nil {
		return fmt.Errorf("sched: the handler gave two different schemas: %w", err)
	}
	r.schema = combined
	if r.builder != nil {
		return r.builder.Combine(schema)
	}
	return nil
}

// Rows returns the builder of the answer's rows. The Result finishes and
// releases it. Later calls return the same builder, and must give the same schema, as
// [datatable.Schema.Combine] judges it.
//
// Adding a row may wait for memory. Do not hold a lock that other handlers need meanwhile,
// or they cannot finish and free it.
func (r *Result) Rows(schema datatable.Schema) *datatable.Builder {
	if !r.calls.enter() {
		ended := datatable.NewBuilder(r.ctx, schema, datatable.Options{})
		ended.Abandon(errResultEnded)
		return ended
	}
	defer r.leave()
	if r.adopt(schema) {
		return r.rows()
	}
	return r.rowsOf(schema)
}

func (r *Result) rowsOf(schema datatable.Schema) *datatable.Builder {
	if r.builder != nil {
		return r.builder
	}
	options := datatable.Options{MaxBytes: r.req.MaxResponseBytes, BlockBytes: r.config.BlockBytes}
	if r.stream != nil {
		options.Emit = r.emit
	}
	r.builder = datatable.NewBuilder(r.builderContext(), schema, options)
	// The builder remembers its first error and returns it from EndRow, so errors can be
	// ignored here.
	if r.stream != nil {
		_ = r.builder.SetNotes(notesFor(r.req.ID))
	}
	if r.shared != nil {
		_ = r.builder.AppendRange(r.shared, 0, r.shared.Rows())
		r.shared.Release()
		r.shared = nil
	}
	_ = r.fail(nil) // a mistake made earlier stops it too
	return r.builder
}

func (r *Result) emit(block *databuffer.Buffer) error {
	if !r.calls.enter() {
		block.Release()
		return errResultEnded
	}
	defer r.leave()
	return r.stream.send(block)
}

// Table adds a table that the handler already has to the answer, as a cache or
// a proxy does. The caller still releases table.
//
// Its pages are shared, not copied, and stay charged to whoever pays for them
// now: a stream sends each table as one block. Only a whole response of several
// tables copies their rows.
//
// The schema of a table without rows gives way to that of any rows, because a
// Pinot server that prunes every segment makes one up. If there are no rows at
// all, the first table's is the answer's.
//
// Its exceptions carry over, and so do its statistics. Over several tables,
// counts add up and a time in milliseconds is the longest.
func (r *Result) Table(table *datatable.Table) error {
	if !r.calls.enter() {
		return errResultEnded
	}
	defer r.leave()
	notes := table.Notes()
	delete(notes.Metadata, datatable.KeyRequestID)
	for key, value := range notes.Metadata {
		if earlier, ok := r.notes.Metadata[key]; ok {
			value = combine(key, earlier, value)
		}
		r.metadata()[key] = value
	}
	for _, e := range notes.Exceptions {
		r.addException(e)
	}
	r.partial = errors.Join(r.partial, ErrorFrom(notes.Exceptions))
	switch {
	case !table.HasSchema():
	case table.Rows() > 0:
		if r.adopt(table.Schema()) {
			_ = r.fail(r.addRows(table))
		}
	case r.schema == nil:
		r.isGuess = r.adopt(table.Schema())
	}
	return r.check()
}

// check ends a time slice, for the calls that add to the answer without a builder.
func (r *Result) check() error {
	if r.err != nil {
		return r.err
	}
	return r.fail(timeslice.From(r.ctx).Check(r.ctx))
}

func (r *Result) addRows(table *datatable.Table) error {
	if r.stream != nil {
		rows := table.Buffer()
		defer rows.Release()
		return r.forward(rows)
	}
	if r.builder == nil && r.shared == nil {
		r.shared = table.Retain()
		return nil
	}
	return r.rows().AppendRange(table, 0, table.Rows())
}

// forward streams a serialized table as the next block. The caller still releases it.
func (r *Result) forward(rows *databuffer.Buffer) error {
	if r.builder != nil {
		if err := r.builder.Flush(); err != nil {
			return err
		}
	}
	block, err := notesFor(r.req.ID).Attach(rows)
	if err != nil {
		return err
	}
	return r.stream.send(block)
}

// Buffer adds bytes of any format to the answer, which is then not a table: the
// server needs a codec that encodes responses. A stream sends them in pieces of
// at most a block. The pages are shared, as with [Result.Table], and the caller
// still releases buf.
func (r *Result) Buffer(buf *databuffer.Buffer) error {
	if !r.calls.enter() {
		return errResultEnded
	}
	defer r.leave()
	r.isOpaque = true
	if r.schema != nil {
		return r.fail(errMixedAnswer)
	}
	if r.stream == nil {
		r.opaque = append(r.opaque, buf.Retain())
		return r.check()
	}
	for at := 0; at < buf.Len() && r.err == nil; {
		end := at + min(r.config.BlockBytes, buf.Len()-at)
		_ = r.fail(r.stream.send(buf.Slice(at, end)))
		_ = r.check()
		at = end
	}
	return r.err
}

// SetMetadata adds one of Pinot's statistics, such as "numDocsScanned", to the
// answer. See [datatable.Notes]. A key or value that a table cannot hold fails
// the request, and the calls that add rows then return that error.
func (r *Result) SetMetadata(key, value string) {
	if key == datatable.KeyRequestID || !r.calls.enter() { // the id is the server's to set
		return
	}
	defer r.leave()
	r.metadata()[key] = value
	if r.schema != nil { // until then the answer may turn out to be a Buffer, which has no metadata
		_ = r.fail(datatable.CheckMetadata(key, value))
	}
}

// AddError marks the answer as partial: the caller gets its rows and err too.
func (r *Result) AddError(err error) {
	if err == nil || !r.calls.enter() {
		return
	}
	defer r.leave()
	r.partial = errors.Join(r.partial, err)
	r.addException(ExceptionFor(err))
}

func (r *Result) addException(e datatable.Exception) {
	// A table holds one message per code, and no error may hide another.
	if i := slices.IndexFunc(r.notes.Exceptions, func(x datatable.Exception) bool { return x.Code == e.Code }); i < 0 {
		r.notes.Exceptions = append(r.notes.Exceptions, e)
	} else {
		r.notes.Exceptions[i].Message = mergeMessages(r.notes.Exceptions[i], e.Message)
	}
}

// Yield gives up the request's permit while wait runs, and takes it back
// afterwards, ahead of the requests of its priority that have not begun. Use it
// around a wait for something outside the process, such as a database. It
// returns wait's error, or the context's.
//
// The wait is not busy time, so it counts towards neither the group's share nor the
// workload's budget.
func (r *Result) Yield(wait func() error) error { return r.ticket.Yield(r.ctx, wait) }

// Checkpoint is for a handler's loops that compute for long without adding rows,
// such as a sort. It is cheap, and lets urgent requests in as adding a row does.
// After an error the handler should return. See [gate.Checkpoint].
func Checkpoint(ctx context.Context) error { return gate.Checkpoint(ctx) }

// Ticket returns the request's ticket, to fan work out or to report its true
// cost. The Result releases it.
func (r *Result) Ticket() gate.Ticket { return r.ticket }
