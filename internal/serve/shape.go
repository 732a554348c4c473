package serve

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// shape turns a future's outcome, which may come from any scheduler, into what the protocol wants.
func (c *Call) shape(table *databuffer.Buffer, failure error, streaming bool) Response {
	defer table.Release()
	if lost := c.blocks.loss(); lost != nil && table != nil {
		table, failure = nil, lost
	}
	if table != nil {
		shape := c.shapeTable
		if c.server.encoder != nil {
			shape = c.encodeLast
		}
		response, err := shape(table, failure, streaming)
		if err == nil {
			return response
		}
		failure = err
	}
	if !sched.NeverRan(failure) || !c.attempts.ruleOut() {
		failure = fate.Clear(failure)
	}
	return Response{Last: c.server.Failure(&c.Request, failure), Err: failure}
}

func (c *Call) shapeTable(table *databuffer.Buffer, partial error, streaming bool) (r Response, err error) {
	if limit := c.Request.MaxResponseBytes; !streaming && partial == nil && (limit == 0 || int64(table.Len()) <= limit) && c.attempts.hasVouchedFor(table, c.Request.ID) {
		return Response{Last: table.Retain()}, nil
	}
	outline, err := datatable.Peek(table)
	if err != nil {
		return r, fmt.Errorf("%w: the response is not a table: %w", sched.ErrInternal, err)
	}
	notes, changed := c.withRequestID(outline.Notes)
	changed = wire.DropNeverRan(notes) || changed
	if partial != nil && len(notes.Exceptions) == 0 {
		notes.Exceptions, changed = []datatable.Exception{sched.ExceptionFor(partial)}, true
	}

	data := &r.Last
	if streaming && outline.HasSchema {
		r.Last, err = notes.Encode()
		if err != nil {
			return r, err
		}
		// Pinot's broker looks for exceptions and statistics only in the closing table.
		notes, changed = c.withRequestID(datatable.Notes{})
		data = &r.Block
	}
	*data, err = restamp(table, notes, changed)
	if err == nil && outline.HasSchema {
		if size, limit := int64((*data).Len()), c.Request.MaxResponseBytes; limit > 0 && size > limit {
			err = &datatable.SizeError{Size: size, Limit: limit}
		}
	}
	if err != nil {
		r.Block.Release()
		r.Last.Release()
		return Response{}, err
	}
	return r, nil
}

var errNoSchema = errors.New("it has no schema, so the client would take it for the end")

// prepareBlock takes ownership of block and returns it fit to send.
func (c *Call) prepareBlock(block *databuffer.Buffer) (*databuffer.Buffer, error) {
	defer block.Release()
	if c.server.encoder != nil {
		return c.server.encode(sched.Reply{Request: &c.Request, Body: block})
	}
	outline, err := datatable.Peek(block)
	if err == nil && !outline.HasSchema {
		err = errNoSchema
	}
	if err != nil {
		return nil, fmt.Errorf("%w: bad block: %w", sched.ErrInternal, err)
	}
	notes, changed := c.withRequestID(outline.Notes)
	return restamp(block, notes, changed)
}

func (c *Call) withRequestID(notes datatable.Notes) (_ datatable.Notes, changed bool) {
	id := strconv.FormatInt(c.Request.ID, 10)
	if notes.Metadata[datatable.KeyRequestID] == id {
		return notes, false
	}
	if notes.Metadata == nil {
		notes.Metadata = make(map[string]string)
	}
	notes.Metadata[datatable.KeyRequestID] = id
	return notes, true
}

func restamp(table *databuffer.Buffer, notes datatable.Notes, changed bool) (*databuffer.Buffer, error) {
	if !changed {
		return table.Retain(), nil
	}
	return notes.Attach(table)
}
