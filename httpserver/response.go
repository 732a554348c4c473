package httpserver

import (
	"cmp"
	"context"
	"encoding/binary"
	"net/http"
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/serve"
)

// An exchange is one request. It is the serving core's [serve.Stream] and [serve.Encoder].
//
// A block goes through the format's writer into a pipeline, which compresses it and cuts it
// into pieces. The core hands each piece to the body, on another goroutine.
type exchange struct {
	handler *Handler
	request *http.Request
	format  Format
	exact   bool

	writer   Writer // nil until it is needed, and for the tables as they are
	pipeline pipeline
	body     body
}

func newExchange(h *Handler, w http.ResponseWriter, r *http.Request) *exchange {
	x := &exchange{handler: h, request: r, body: body{w: w, control: http.NewResponseController(w)}}
	// This also bounds the server's reading of a body that we refuse.
	_ = x.body.control.SetReadDeadline(time.Now().Add(h.core.ReadTimeout)) // where there are deadlines
	return x
}

func (x *exchange) Context() context.Context { return x.request.Context() }

func (x *exchange) Write(w serve.Write, _ serve.Part) (written bool, err error) {
	err = x.body.write(w, x.format.newWriter != nil)
	return err == nil, err
}

// begin readies the writer and the pipeline for one call from the core.
func (x *exchange) begin(out serve.Output) error {
	if x.writer == nil && x.format.newWriter != nil {
		x.writer = x.format.newWriter(&x.pipeline, x.exact)
	}
	return x.pipeline.begin(out, x.body.encoding)
}

func (x *exchange) Encode(out serve.Output, block *databuffer.Buffer) error {
	if err := x.begin(out); err != nil {
		return err
	}
	if err := x.writeTable(block); err != nil {
		return err
	}
	return x.pipeline.flush()
}

func (x *exchange) writeTable(serialized *databuffer.Buffer) error {
	if x.writer == nil {
		length := databuffer.Wrap(binary.BigEndian.AppendUint32(nil, uint32(serialized.Len())))
		defer length.Release()
		return x.pipeline.writeBuffer(databuffer.Join(length, serialized))
	}
	table, err := datatable.Decode(serialized)
	if err != nil {
		return err
	}
	defer table.Release()
	return x.writer.Write(table)
}

// Offer is for a writer, such as Arrow's, that takes some rows without their being a table.
func (x *exchange) Offer(out serve.Output, rows any) (taken bool, err error) {
	if err := x.begin(out); err != nil {
		return false, err
	}
	writer, ok := x.writer.(interface{ Offer(any) (bool, error) })
	if !ok {
		return false, nil
	}
	taken, err = writer.Offer(rows)
	if !taken || err != nil {
		return taken, err
	}
	return true, x.pipeline.flush()
}

func (x *exchange) End(out serve.Output, end serve.Ending) error {
	failure := end.Failure
	if !x.format.showsErrors {
		failure = cmp.Or(failure, end.Partial)
	}
	if failure != nil {
		if x.pipeline.begun && x.writer == nil { // frames have a place for the reason, before the response is aborted
			_ = x.Encode(out, end.Table)
		}
		return failure
	}
	if err := x.begin(out); err != nil {
		return err
	}
	err := x.writeTable(end.Table)
	if err == nil && x.writer != nil {
		err = x.writer.Close()
	}
	if err != nil {
		return err
	}
	return x.pipeline.close()
}

func (x *exchange) release() {
	if writer, ok := x.writer.(interface{ Release() }); ok {
		writer.Release()
	}
	x.pipeline.release()
}
