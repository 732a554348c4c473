package flightserver

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/grpcstream"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/sched"
)

// A download is one DoGet. It is the serving core's [serve.Stream] and [serve.Encoder], and the output of its writer.
type download struct {
	*call
	writer *arrowtable.Writer
	out    serve.Output // of the call in progress
}

func (c *call) doGet() error {
	d := &download{call: c}
	d.writer = arrowtable.NewWriter(messages{d})
	defer d.writer.Release()
	return c.core.Exchange(c.conn.Conn, d)
}

func (d *download) Context() context.Context { return d.ctx }

const compressionKey = "compression"

func (d *download) Receive(req *sched.Request) (serve.Arrival, error) {
	var list *listing
	arrival, err := d.arrive(req, func(req *sched.Request) (err error) {
		d.writer.Compression = arrowtable.Compression(req.Options[compressionKey])
		delete(req.Options, compressionKey)
		if c := d.writer.Compression; c != "" && c != arrowtable.Zstd && c != arrowtable.LZ4 {
			return fmt.Errorf("the compression is %.40q, not zstd or lz4", c)
		}
		ticket := new(flight.Ticket)
		if err := d.receive(ticket); err != nil {
			return err
		}
		list, err = d.decodeCommand(ticket.GetTicket(), req)
		return err
	})
	arrival.Streaming, arrival.Encoder = true, d
	if list != nil {
		arrival.Answer = list.write
	}
	return arrival, err
}

func (d *download) Encode(out serve.Output, block *databuffer.Buffer) error {
	table, err := datatable.Decode(block)
	if err != nil {
		return err
	}
	defer table.Release()
	d.out = out
	return d.writer.Write(table)
}

func (d *download) Offer(out serve.Output, rows any) (taken bool, err error) {
	d.out = out
	return d.writer.Offer(rows)
}

func (d *download) End(out serve.Output, end serve.Ending) error {
	if err := cmp.Or(end.Failure, end.Partial); err != nil {
		return err
	}
	d.out = out
	return d.writer.Close()
}

// A piece of the response is one FlightData: the length of its header in four bytes, the header, and the body.
const lengthSize = 4

func (d *download) Write(w serve.Write, _ serve.Part) (written bool, err error) {
	piece := w.Payload
	header := make([]byte, binary.BigEndian.Uint32(piece.BorrowAt(0)))
	_, _ = piece.ReadAt(header, lengthSize) // it is there
	w.Payload = piece.Slice(lengthSize+len(header), piece.Len())
	piece.Release()
	message := &grpcstream.Message{Envelope: &flight.FlightData{DataHeader: header}, Field: "data_body", Payload: w.Payload}
	return d.conn.Write(d.stream, message, w, d.core.Log)
}

// messages takes the IPC messages of an [arrowtable.Writer], whole.
type messages struct{ *download }

func (messages) Write([]byte) (int, error) { return 0, sched.ErrInternal } // a writer that can lend never calls it

func (m messages) Drain() error { return m.out.Drain() }

// headOf returns what comes before the body in a piece.
func headOf(header []byte) []byte {
	return append(binary.BigEndian.AppendUint32(make([]byte, 0, lengthSize+len(header)), uint32(len(header))), header...)
}

func (m messages) Share(header []byte, body *databuffer.Buffer) error {
	head := databuffer.Wrap(headOf(header))
	defer head.Release()
	return m.out.Send(databuffer.Join(head, body))
}

func (m messages) Lend(header []byte, body [][]byte, giveBack func()) error {
	piece := databuffer.Adopt(giveBack, append([][]byte{headOf(header)}, body...)...)
	if giveBack == nil {
		defer piece.Release()
		return m.out.SendForeign(databuffer.Wrap(piece.Bytes()))
	}
	return m.out.SendForeign(piece)
}
