package serve

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tablewire/tablewire/sched"
)

// A Conn is one peer's connection, and the requests that have come on it.
type Conn struct {
	roster  *Roster
	counted bool
	refusal error

	inFlight     atomic.Int64
	disconnected atomic.Bool

	mu       sync.Mutex
	carrier  Member
	calls    map[int64]*Call // by request id; calls with one id are linked
	lookups  chan struct{}   // its share of the server's; nil until it needs one
	ending   bool            // new requests are turned away
	draining bool            // and so are those that wait
	closed   bool

	streams streams
}

// Refusal returns why none of the connection's requests will be served, or nil.
func (c *Conn) Refusal() error { return c.refusal }

// SetCarrier has m drained and closed with c, at once if that has happened already.
func (c *Conn) SetCarrier(m Member) {
	c.mu.Lock()
	c.carrier = m
	draining, closed := c.draining, c.closed
	c.mu.Unlock()
	if closed {
		m.Close()
	} else if draining {
		m.Drain()
	}
}

// Disconnected frees the socket's place under the limit. Its requests may outlast it.
func (c *Conn) Disconnected() {
	if c.counted && c.disconnected.CompareAndSwap(false, true) {
		c.roster.countSockets(-1)
	}
}

// Leave takes the connection off its roster, once it has ended.
func (c *Conn) Leave() {
	c.Disconnected()
	c.roster.Remove(c)
}

// Drain refuses new and waiting requests.
func (c *Conn) Drain() {
	c.mu.Lock()
	c.draining, c.ending = true, true
	carrier := c.carrier
	c.mu.Unlock()
	for _, call := range c.Calls() {
		call.withdraw()
	}
	if carrier != nil {
		carrier.Drain()
	}
}

// End refuses new requests, and lets the waiting ones have their turn.
func (c *Conn) End() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ending = true
}

// Close closes the carrier, and stops every request.
func (c *Conn) Close() {
	c.mu.Lock()
	carrier, again := c.carrier, c.closed
	c.closed, c.ending = true, true
	c.mu.Unlock()
	if again {
		return
	}
	if carrier != nil {
		carrier.Close()
	}
	for _, call := range c.Calls() {
		call.Cancel(nil)
	}
}

// CanHangUp reports whether the server has the socket, and so can close it. Under gRPC it
// has only with a watched listener.
func (c *Conn) CanHangUp() bool { return c.counted }

// HangUp closes the socket, if the server has it. Its transport then ends the requests.
func (c *Conn) HangUp() {
	c.mu.Lock()
	carrier := c.carrier
	c.mu.Unlock()
	if carrier != nil {
		carrier.Close()
	}
}

// State reports whether every request has had its answer, and whether no more will be taken.
func (c *Conn) State() (idle, ending bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.calls) == 0, c.ending
}

func (c *Conn) isDraining() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.draining
}

// InFlight returns how many requests count towards the connection's limit.
func (c *Conn) InFlight() int { return int(c.inFlight.Load()) }

func tooManyRequests(limit int) error {
	return fmt.Errorf("%w: the connection has its limit of %d requests in flight", sched.ErrOverloaded, limit)
}

// register lists a call until it ends.
func (c *Conn) register(call *Call) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ending {
		return ErrWithdrawn
	}
	if c.calls == nil {
		c.calls = make(map[int64]*Call)
	}
	call.listed, call.next = true, c.calls[call.id]
	if call.next != nil {
		call.next.prev = call
	}
	c.calls[call.id] = call
	return nil
}

func (c *Conn) unregister(call *Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !call.listed {
		return
	}
	if call.next != nil {
		call.next.prev = call.prev
	}
	switch {
	case call.prev != nil:
		call.prev.next = call.next
	case call.next != nil:
		c.calls[call.id] = call.next
	default:
		delete(c.calls, call.id)
	}
	call.listed, call.prev, call.next = false, nil, nil
}

// Calls returns the requests whose responses have yet to leave.
func (c *Conn) Calls() (all []*Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, first := range c.calls {
		all = appendChain(all, first)
	}
	return all
}

// CallsWithID returns those of [Conn.Calls] that have the given id.
func (c *Conn) CallsWithID(id int64) []*Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return appendChain(nil, c.calls[id])
}

func appendChain(all []*Call, call *Call) []*Call {
	for ; call != nil; call = call.next {
		all = append(all, call)
	}
	return all
}
