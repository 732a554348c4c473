package sched

import (
	"cmp"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
)

// finish returns the whole answer or, once every block is with the sink, what closes it.
func (r *Result) finish() (answer *databuffer.Buffer, err error) {
	if r.err != nil {
		return nil, r.err
	}
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	switch {
	case r.stream != nil:
		answer, err = r.finishStream()
	case r.config.MeasureSerialization && hasThreadClock && !r.isOpaque:
		answer, err = r.finishTimed()
	default:
		answer, err = r.finishWhole()
	}
	if err != nil {
		return nil, err
	}
	return answer, r.partial
}

func (r *Result) finishWhole() (answer *databuffer.Buffer, err error) {
	notes := r.notes
	if notes.Metadata == nil {
		notes.Metadata = notesFor(r.req.ID).Metadata // unlike r.metadata's, this map stays on the stack
	}
	switch {
	case len(r.opaque) == 1:
		answer = r.opaque[0].Retain() // which, unlike Join, does not copy the list of segments
	case r.isOpaque:
		answer = databuffer.Join(r.opaque...)
	case r.shared != nil:
		rows := r.shared.Buffer()
		defer rows.Release()
		answer, err = notes.Attach(rows)
	case r.schema != nil:
		_ = r.rows().SetNotes(notes) // Finish reports its error
		return r.builder.Finish()
	default:
		answer, err = notes.Encode()
	}
	if limit := r.req.MaxResponseBytes; err == nil && limit > 0 && int64(answer.Len()) > limit {
		defer answer.Release()
		return nil, &datatable.SizeError{Size: int64(answer.Len()), Limit: limit}
	}
	return answer, err
}

func (r *Result) finishStream() (*databuffer.Buffer, error) {
	last, err := r.lastBlock()
	if last != nil && r.stream.route != nil {
		last, err = nil, r.stream.sendInline(last, false) // encoding computes, so do it before the permit is released
	}
	if err := cmp.Or(err, r.stream.helper.join()); err != nil {
		return nil, err
	}
	r.ticket.Release() // what is left is only waiting for the reader
	if err := r.stream.finish(last); err != nil {
		return nil, err
	}
	if r.isOpaque {
		return databuffer.Join(), nil
	}
	return datatable.Notes{Metadata: r.metadata(), Exceptions: r.notes.Exceptions}.Encode()
}

// lastBlock returns the rows not yet sent, or nil. An empty result still sends its schema. No other block is
// empty, except for a server that has just taken the rows as columns.
func (r *Result) lastBlock() (*databuffer.Buffer, error) {
	switch {
	case r.schema == nil || r.builder == nil && r.stream.begun:
		return nil, nil
	case r.rows().Pending() > 0 || !r.stream.begun:
		return r.builder.Finish()
	default:
		return nil, r.builder.Flush() // only to learn of a half-made row or an ignored error
	}
}

func (r *Result) rows() *datatable.Builder { return r.rowsOf(r.schema) }

// release ends the result on every path. The sink is not in use once it returns.
func (r *Result) release() {
	if r.calls.leaveTask() {
		r.discard()
	}
	if r.stream != nil {
		_ = r.stream.helper.join() // the rows before a failure still go out
	}
	r.ticket.Release()
	if r.stream != nil {
		_ = r.stream.finish(nil) // the request has its outcome already
	}
}

func (r *Result) leave() {
	if r.calls.leave() {
		r.discard()
	}
}

// discard lets go of what is not in the answer. A goroutine that the handler left
// behind may be inside a setter, where nothing can see it, so the builder is abandoned.
func (r *Result) discard() {
	if r.builder != nil {
		r.builder.Abandon(nil)
	}
	r.shared.Release()
	for _, buf := range r.opaque {
		buf.Release()
	}
	r.shared, r.opaque = nil, nil
}
