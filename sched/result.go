package sched

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/sched/gate"
)

// A Result is where a handler writes its answer. It takes care of request ids,
// blocks, limits and releasing. It is not safe for concurrent use.
//
// A mistake or a limit fails the request even if the handler ignores the error
// that reports it. A handler that writes nothing answers with a metadata-only table.
type Result struct {
	ctx    context.Context
	req    *Request
	ticket gate.Ticket
	config Config
	stream *stream // nil for a whole response

	notes   datatable.Notes
	partial error
	err     error

	schema  datatable.Schema
	builder *datatable.Builder
	shared  *databuffer.Buffer // given to Table, in a whole response
}

func newResult(ctx context.Context, req *Request, ticket gate.Ticket, config Config, shed context.CancelCauseFunc) *Result {
	r := &Result{ctx: ctx, req: req, ticket: ticket, config: config, notes: notesFor(req.ID)}
	if req.Sink != nil {
		r.stream = &stream{ctx: ctx, req: req, ticket: ticket, config: config, shed: shed, written: make(chan error, 1)}
	}
	return r
}

func (r *Result) fail(err error) error {
	if r.err == nil {
		r.err = err
	}
	return r.err
}

// Rows returns the builder of the answer's rows. The Result finishes and
// releases it. Later calls return the same builder, and must give the same schema.
func (r *Result) Rows(schema datatable.Schema) *datatable.Builder {
	if r.builder != nil {
		if !slices.Equal(schema, r.schema) {
			_ = r.fail(errSchemaChanged)
		}
		return r.builder
	}
	if r.schema != nil {
		_ = r.fail(errRowsAndTable)
	}
	options := datatable.Options{MaxBytes: r.req.MaxResponseBytes, BlockBytes: r.config.BlockBytes}
	if r.stream != nil {
		options.Emit = r.stream.send
	}
	r.schema = append(datatable.Schema{}, schema...)
	r.builder = datatable.NewBuilder(r.ctx, schema, options)
	if r.stream != nil {
		_ = r.builder.SetNotes(notesFor(r.req.ID)) // the builder keeps its error
	}
	return r.builder
}

var (
	errSchemaChanged = errors.New("sched: the handler gave two different schemas")
	errRowsAndTable  = errors.New("sched: the handler called both Rows and Table, or Table twice")
)

// Table answers with a table that the handler already has, as a cache or a
// proxy does. Its pages are shared, not copied, and stay charged to whoever
// pays for them now. Its metadata and exceptions carry over. The caller still
// releases table.
func (r *Result) Table(table *datatable.Table) error {
	if r.schema != nil {
		return r.fail(errRowsAndTable)
	}
	notes := table.Notes()
	delete(notes.Metadata, datatable.KeyRequestID)
	maps.Copy(r.notes.Metadata, notes.Metadata)
	for _, e := range notes.Exceptions {
		r.addException(e)
	}
	r.partial = errors.Join(r.partial, ErrorFrom(notes.Exceptions))
	if table.HasSchema() {
		r.schema, r.shared = append(datatable.Schema{}, table.Schema()...), table.Buffer()
	}
	return r.err
}

// SetMetadata adds one of Pinot's statistics, such as "numDocsScanned", to the
// answer. See [datatable.Notes].
func (r *Result) SetMetadata(key, value string) { r.notes.Metadata[key] = value }

// AddError marks the answer as partial: the caller gets its rows and err too.
func (r *Result) AddError(err error) {
	if err == nil {
		return
	}
	r.partial = errors.Join(r.partial, err)
	r.addException(ExceptionFor(err))
}

func (r *Result) addException(e datatable.Exception) {
	// A table holds one message per code, and no error may hide another.
	if i := slices.IndexFunc(r.notes.Exceptions, func(x datatable.Exception) bool { return x.Code == e.Code }); i < 0 {
		r.notes.Exceptions = append(r.notes.Exceptions, e)
	} else {
		r.notes.Exceptions[i].Message = capMessage(r.notes.Exceptions[i].Message + "; " + e.Message)
	}
}

// Yield gives up the request's permit while wait runs, and takes it back
// afterwards, ahead of the requests of its priority that have not begun. Use it
// around a wait for something outside the process, such as a database. It
// returns wait's error, or the context's.
func (r *Result) Yield(wait func() error) error { return r.ticket.Yield(r.ctx, wait) }

// Ticket returns the request's ticket, to fan work out or to report its true
// cost. The Result releases it.
func (r *Result) Ticket() gate.Ticket { return r.ticket }

// finish returns the whole table or, once every block is with the sink, the closing one.
func (r *Result) finish() (*databuffer.Buffer, error) {
	if r.err != nil {
		return nil, r.err
	}
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	var table *databuffer.Buffer
	var err error
	if r.stream == nil {
		table, err = r.lastTable(r.notes)
	} else {
		table, err = r.finishStream()
	}
	if err != nil {
		return nil, err
	}
	return table, r.partial
}

func (r *Result) finishStream() (*databuffer.Buffer, error) {
	var last *databuffer.Buffer
	if r.schema != nil {
		// An empty result still sends its schema, but no other block is empty.
		needed := r.shared != nil || r.builder.Pending() > 0 || !r.stream.begun
		var err error
		if !needed {
			err = r.builder.Flush() // only to learn of a half-made row or an ignored error
		} else {
			last, err = r.lastTable(notesFor(r.req.ID))
		}
		if err != nil {
			return nil, err
		}
	}
	r.ticket.Release() // what is left is only waiting for the reader
	if err := r.stream.finish(last); err != nil {
		return nil, err
	}
	return r.notes.Encode()
}

// lastTable serializes what has not been sent yet, with the given notes.
func (r *Result) lastTable(notes datatable.Notes) (table *databuffer.Buffer, err error) {
	switch {
	case r.builder != nil:
		_ = r.builder.SetNotes(notes) // Finish reports its error
		return r.builder.Finish()
	case r.shared != nil:
		table, err = notes.Attach(r.shared)
	default:
		table, err = notes.Encode()
	}
	if limit := r.req.MaxResponseBytes; err == nil && limit > 0 && int64(table.Len()) > limit {
		defer table.Release()
		return nil, &datatable.SizeError{Size: int64(table.Len()), Limit: limit}
	}
	return table, err
}

// release ends the result on every path. The sink is not in use once it returns.
func (r *Result) release() {
	if r.builder != nil {
		r.builder.Release()
	}
	r.shared.Release()
	r.shared = nil
	r.ticket.Release()
	if r.stream != nil {
		_ = r.stream.await() // the request has its outcome already
	}
}
