package transport

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/bytebufferpool"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

// A clientConn matches responses to requests by id. It is always being read, so
// it notices at once when the server goes away.
type clientConn struct {
	socket   net.Conn
	address  string // as the user gave it
	limit    int
	requests chan outgoing
	dead     chan struct{} // closed when err is set
	frames   frameReader   // only for readResponses

	pingInterval time.Duration // zero for no pings
	pongs        chan struct{}

	mu        sync.Mutex
	exchanges map[int64]*exchange
	stream    *exchange // the latest, on a connection for streams
	spare     []*exchange
	lastID    int64
	refusal   error // why the server has stopped reading, if it said
	begun     int   // requests and pings, ever
	refusals  int   // errors that named no request
	err       error
}

// An outgoing is a frame to write.
type outgoing struct {
	frame *bytebufferpool.ByteBuffer
	asks  *exchange // nil for a ping
}

// An exchange is a request that has been sent and not yet answered in full.
type exchange struct {
	conn      *clientConn
	id        int64
	streaming bool
	sent      atomic.Bool // set before its first byte is written
	tables    chan *datatable.Table
	abandoned chan struct{} // streams only; a whole response never waits for its caller
	// A stream with an account pays for each page as it arrives. It reads a block
	// only on a signal from asked, so that it pays for one at a time.
	account databuffer.Account
	asked   chan struct{}

	// Guarded by conn.mu.
	gone       bool
	cancelling bool // its cancel frame is not yet in line
	answered   bool
}

func newClientConn(socket net.Conn, address string, limit int) *clientConn {
	return &clientConn{
		socket:    socket,
		address:   address,
		limit:     limit,
		requests:  make(chan outgoing, 64),
		pongs:     make(chan struct{}, 1),
		dead:      make(chan struct{}),
		exchanges: make(map[int64]*exchange),
	}
}

func (c *clientConn) usable() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err == nil && c.refusal == nil
}

func (c *clientConn) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err = err
		closeNow(c.socket) // first, so that what is unsent when dead closes stays unsent
		close(c.dead)
	}
}

func (c *clientConn) send(ctx context.Context, req *sched.Request, action wire.Action) (*exchange, error) {
	account := databuffer.AccountFrom(ctx)
	c.mu.Lock()
	x := c.newExchangeLocked(action == wire.Stream, account)
	x.id = req.ID
	c.begun++
	for x.id == 0 || x.id == pingID || c.exchanges[x.id] != nil {
		c.lastID++
		x.id = c.lastID
	}
	c.exchanges[x.id] = x
	if x.streaming {
		c.stream = x
	}
	c.mu.Unlock()

	err := c.enqueue(ctx, req, x, action)
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.exchanges, x.id)
		return nil, unsent(err)
	}
	return x, nil
}

// maxSpareExchanges is how many a connection keeps for later whole responses.
const maxSpareExchanges = 128

func (c *clientConn) newExchangeLocked(streaming bool, account databuffer.Account) *exchange {
	if streaming {
		x := &exchange{conn: c, streaming: true, tables: make(chan *datatable.Table), abandoned: make(chan struct{})}
		if account != nil {
			x.account, x.asked = account, make(chan struct{})
		}
		return x
	}
	last := len(c.spare) - 1
	if last < 0 {
		return &exchange{conn: c, tables: make(chan *datatable.Table, 1)}
	}
	x := c.spare[last]
	c.spare = slices.Delete(c.spare, last, last+1)
	return x
}

// recycle follows the receipt of a whole response, after which nothing else refers to x.
func (x *exchange) recycle() {
	c := x.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	// If the server answered before it was asked, the writer has yet to touch x.
	if x.sent.Load() && len(c.spare) < maxSpareExchanges {
		*x = exchange{conn: c, tables: x.tables}
		c.spare = append(c.spare, x)
	}
}

func (c *clientConn) enqueue(ctx context.Context, req *sched.Request, x *exchange, action wire.Action) error {
	frame, err := encodeFrame(ctx, req, x.id, action)
	if err != nil {
		return err
	}
	select {
	case c.requests <- outgoing{frame, x}:
		return nil
	case <-c.dead:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// writeRequests sends together the requests that are ready together.
func (c *clientConn) writeRequests() {
	out := bufio.NewWriter(c.socket)
	for {
		select {
		case <-c.dead:
			return
		case next := <-c.requests:
			if next.asks != nil {
				next.asks.sent.Store(true)
			}
			_, err := out.Write(next.frame.B)
			recycleFrame(next.frame)
			if len(c.requests) == 0 && c.hasOtherRequests() {
				runtime.Gosched() // callers that are about to send can then share the system call
			}
			if err == nil && len(c.requests) == 0 {
				err = out.Flush()
			}
			if err != nil {
				return // the reader fails too, but first takes the answers that have arrived
			}
		}
	}
}

func (c *clientConn) hasOtherRequests() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.exchanges) > 1
}

func (c *clientConn) readResponses() {
	var socket io.Reader = c.socket
	if c.pingInterval > 0 {
		socket = pingingReader{c}
	}
	in := bufio.NewReaderSize(addresslessReader{socket}, databuffer.PageSize)
	err := refuseHTTP2(in)
	for err == nil {
		err = c.readResponse(in)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	c.mu.Lock()
	if c.refusal != nil {
		err = c.refusal
	}
	c.mu.Unlock()
	c.fail(fate.Disconnected(fmt.Errorf("transport: the connection to %s ended: %w", c.address, err)))
}

// readFrame charges the frame to the stream that it is for. Whole responses share
// a connection and name their request at their end, so they are charged afterwards.
func (c *clientConn) readFrame(in *bufio.Reader) (*databuffer.Buffer, error) {
	if _, err := in.Peek(1); err != nil {
		return nil, err
	}
	c.mu.Lock()
	x := c.stream
	c.mu.Unlock()
	if x != nil && x.account != nil {
		select {
		case <-x.asked:
			return c.frames.read(in, c.limit, x.account)
		case <-x.abandoned:
		case <-c.dead:
		}
	}
	return c.frames.read(in, c.limit, nil)
}

func (c *clientConn) readResponse(in *bufio.Reader) error {
	frame, err := c.readFrame(in)
	if err != nil {
		return err
	}
	table, err := datatable.Decode(frame)
	frame.Release() // now, or the pages would stay charged after the caller has released the table
	if err != nil {
		return err
	}
	id, ok := table.RequestID()
	if !ok {
		defer table.Release()
		return errors.Join(errors.New("a response has no requestId"), sched.ErrorFrom(table.Exceptions()))
	}
	switch id {
	case 0:
		defer table.Release()
		return c.noteRefusal(wire.ErrorOf(table))
	case pingID:
		table.Release()
		select {
		case c.pongs <- struct{}{}:
		default:
		}
		return nil
	}

	c.mu.Lock()
	x := c.exchanges[id]
	if x != nil && (!x.streaming || !table.HasSchema()) {
		x.answered, c.stream = true, nil
		x.freeIDLocked()
	}
	wanted := x != nil && !x.gone
	if wanted && !x.streaming {
		x.tables <- table // under the lock, so that abandon finds it
		c.mu.Unlock()
		return nil
	}
	c.mu.Unlock()

	if wanted {
		select {
		case x.tables <- table:
			return nil
		case <-x.abandoned:
		case <-c.dead:
		}
	}
	table.Release()
	return nil
}

// noteRefusal takes an error that names no request, and returns it if no more answers will come.
func (c *clientConn) noteRefusal(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refusals++
	isGoodbye := sched.NeverRan(err) && errors.Is(err, sched.ErrClosed)
	c.refusal = err
	if !isGoodbye && c.refusals < c.begun {
		c.refusal = fate.MayHaveRun(err) // the refusal is of one request, and the others may have run
	}
	// A server with another codec cannot read the ids, and keeps the connection
	// open. Once it has refused as many requests as are open, no answer will come.
	if err != nil && (isGoodbye || c.refusals >= len(c.exchanges)) {
		closeNow(c.socket) // now, or a request could still leave and share this error
		return c.refusal
	}
	return nil
}

// failure returns what the end of the connection means for this request.
func (x *exchange) failure() error {
	if !x.sent.Load() {
		return unsent(x.conn.err)
	}
	return x.conn.err
}

// receive returns the next table, charged to ctx's account, and whether it is the last.
func (x *exchange) receive(ctx context.Context) (table *datatable.Table, last bool, err error) {
	for table == nil {
		select {
		case x.asked <- struct{}{}:
		case table = <-x.tables:
		case <-ctx.Done():
			return nil, false, ctx.Err()
		case <-x.conn.dead:
			select {
			case table = <-x.tables:
			default:
				return nil, false, cmp.Or(ctx.Err(), x.failure())
			}
		}
	}
	if x.account == nil {
		if err := wire.Charge(ctx, table); err != nil {
			return nil, false, err
		}
	}
	return table, !x.streaming || !table.HasSchema(), nil
}

// abandon gives up on the answer.
func (x *exchange) abandon() {
	c := x.conn
	c.mu.Lock()
	x.gone = true
	unanswered := !x.answered
	x.cancelling = unanswered && !x.streaming
	c.mu.Unlock()
	switch {
	case x.streaming:
		close(x.abandoned) // closing its connection is what cancels a stream
	case unanswered:
		go x.sendCancel()
	case len(x.tables) > 0:
		(<-x.tables).Release()
	}
}

func (x *exchange) sendCancel() {
	_ = x.conn.enqueue(context.Background(), new(sched.Request), x, wire.Cancel) // a dead connection cancels it too
	x.conn.mu.Lock()
	defer x.conn.mu.Unlock()
	x.cancelling = false
	x.freeIDLocked()
}

// freeIDLocked lets another request have the id, once no frame with it is still to come.
func (x *exchange) freeIDLocked() {
	if x.answered && !x.cancelling {
		delete(x.conn.exchanges, x.id)
	}
}
