package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/databuffer/databuffertest"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/sched/gate"
	"github.com/tablewire/tablewire/transport"
	"github.com/tablewire/tablewire/transport/gnetserver"
)

const perBlock = 1 << 20 / 8

// A fixture is the example's server, which a test may alter before it starts it.
type fixture struct {
	gnet    bool
	cache   *cache
	gate    *gate.Gate
	handler sched.Handler
	encode  func(sched.Reply) *databuffer.Buffer
	intake  sched.Intake
	limits  transport.Limits
}

func onBothServers(t *testing.T, test func(*testing.T, *fixture)) {
	for name, gnet := range map[string]bool{"net": false, "gnet": true} {
		t.Run(name, func(t *testing.T) {
			databuffertest.CheckLeaks(t)
			g, err := gate.New(gate.Config{})
			require.NoError(t, err)
			c := &cache{results: map[query]*databuffer.Buffer{}}
			f := &fixture{gnet: gnet, cache: c, gate: g, handler: c, encode: encode}
			t.Cleanup(func() {
				f.awaitIdle(t)
				for _, result := range c.results {
					result.Release()
				}
				assert.Eventually(t, func() bool { return c.budget.InUse() == 0 }, 20*time.Second, time.Millisecond)
			})
			test(t, f)
		})
	}
}

// awaitIdle waits until no request runs or is charged for anything.
func (f *fixture) awaitIdle(t *testing.T) {
	require.Eventually(t, func() bool { return len(f.gate.Requests()) == 0 }, 20*time.Second, time.Millisecond)
}

func (f *fixture) start(t *testing.T) (address string) {
	scheduler, err := sched.New(f.handler, sched.Config{Gate: f.gate})
	require.NoError(t, err)
	codec, logger := transport.Codec{Decode: decode, Encode: f.encode}, slog.New(slog.DiscardHandler)
	var server interface {
		io.Closer
		Serve(net.Listener) error
	} = &transport.Server{Scheduler: scheduler, Codec: codec, Intake: f.intake, Limits: f.limits, Logger: logger}
	if f.gnet {
		server = &gnetserver.Server{Scheduler: scheduler, Codec: codec, Intake: f.intake, Limits: f.limits, Logger: logger}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address = listener.Addr().String()
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return address
}

func (c client) outcome(t *testing.T) (outcome, []byte) {
	var data bytes.Buffer
	o, err := c.receive(&data)
	require.NoError(t, err)
	return o, data.Bytes()
}

func (c client) requireSquares(t *testing.T, verb byte, count uint32) outcome {
	t.Helper()
	c.send(t, request(verb, 7, count))
	o, data := c.outcome(t)
	require.Empty(t, o.failure)
	require.EqualValues(t, 7, o.id)
	require.True(t, bytes.Equal(squares(count), data), "the %d bytes differ", len(data))
	return o
}

func TestResultsArriveWholeAndStreamed(t *testing.T) {
	onBothServers(t, func(t *testing.T, f *fixture) {
		c := dial(t, f.start(t))
		for count, parts := range map[uint32]int{0: 0, 1: 1, perBlock: 1, 2*perBlock + 1: 3} {
			assert.Zero(t, c.requireSquares(t, 'W', count).parts)
			assert.Equal(t, parts, c.requireSquares(t, 'S', count).parts)
		}
	})
}

func TestSharedPagesAreChargedOnceToTheCache(t *testing.T) {
	const count = 16 * perBlock // more than a socket holds
	want := squares(count)
	onBothServers(t, func(t *testing.T, f *fixture) {
		address, before := f.start(t), databuffer.PagesInUse()
		var clients []client
		for _, verb := range []byte("WSWSWS") {
			clients = append(clients, dial(t, address))
			clients[len(clients)-1].send(t, request(verb, 1, count))
		}
		// The three whole responses are made and unread, and no longer cost the gate anything.
		require.Eventually(t, func() bool { return f.cache.budget.InUse() > 0 && len(f.gate.Requests()) == 3 }, 20*time.Second, time.Millisecond)
		assert.EqualValues(t, len(want), f.cache.budget.InUse())
		assert.EqualValues(t, len(want)/databuffer.PageSize, databuffer.PagesInUse()-before)
		for _, c := range clients {
			_, data := c.outcome(t)
			assert.True(t, bytes.Equal(want, data))
		}
	})
}

func TestAFullCacheStillAnswers(t *testing.T) {
	onBothServers(t, func(t *testing.T, f *fixture) {
		f.cache.budget.Limit = 1 << 20
		dial(t, f.start(t)).requireSquares(t, 'S', perBlock+1)
		assert.Zero(t, f.cache.budget.InUse())
	})
}

func TestCancelEndsAStreamWithAFailure(t *testing.T) {
	const count = 32 * perBlock
	onBothServers(t, func(t *testing.T, f *fixture) {
		c := dial(t, f.start(t))
		c.send(t, request('S', 3, count))
		require.Eventually(t, func() bool { return f.cache.budget.InUse() > 0 }, 20*time.Second, time.Millisecond)
		c.send(t, request('C', 3, 0))
		f.awaitIdle(t)
		o, data := c.outcome(t)
		assert.Regexp(t, "^cancelled: ", o.failure)
		assert.Less(t, len(data), 8*count)
		c.requireSquares(t, 'W', 5) // so the request had one last frame
	})
}

func TestRefusalsAreInTheFormatToo(t *testing.T) {
	onBothServers(t, func(t *testing.T, f *fixture) {
		f.limits = transport.Limits{MaxRequestBytes: 64, MaxConnections: 1}
		f.intake.Check = func(_ context.Context, _ sched.Peer, req *sched.Request) error {
			if req.Body == (query{count: 13}) {
				return errors.New("unlucky")
			}
			return nil
		}
		address := f.start(t)
		c := dial(t, address)
		for _, refusal := range []struct {
			frame   []byte
			id      uint32
			message string
		}{
			{[]byte("W"), 0, "^bad_request: want W"},
			{request('?', 1, 1), 1, "^bad_request: want W"},
			{request('S', 2, 1<<25+1), 2, "^bad_request: want W"},
			{append(request('W', 3, 1), make([]byte, 2000)...), 3, "^bad_request: .* over the limit of 64"},
			{request('S', 4, 13), 4, "^denied: unlucky"},
		} {
			c.send(t, refusal.frame)
			o, _ := c.outcome(t)
			assert.Equal(t, refusal.id, o.id)
			assert.Regexp(t, refusal.message, o.failure)
		}
		c.requireSquares(t, 'W', 5)

		o, _ := dial(t, address).outcome(t)
		assert.Regexp(t, "^overloaded: ", o.failure)

		f.gate.Close()
		c.send(t, request('W', 5, 1))
		o, _ = c.outcome(t)
		assert.Regexp(t, "^closed: ", o.failure)
	})
}

func TestABrokenEncodeFailsTheRequestOrElseTheConnection(t *testing.T) {
	for name, broken := range map[string]func(sched.Reply) *databuffer.Buffer{
		"panics":      func(sched.Reply) *databuffer.Buffer { panic("secret") },
		"returns nil": func(sched.Reply) *databuffer.Buffer { return nil },
		"returns a released buffer": func(reply sched.Reply) *databuffer.Buffer {
			frame := encode(reply)
			defer frame.Release()
			return frame
		},
		"releases Body": func(reply sched.Reply) *databuffer.Buffer {
			defer reply.Body.Release()
			return encode(reply)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothServers(t, func(t *testing.T, f *fixture) {
				f.encode = func(reply sched.Reply) *databuffer.Buffer {
					if id := reply.Request.ID; id == 1 && reply.Err == nil || id == 2 {
						return broken(reply)
					}
					return encode(reply)
				}
				address := f.start(t)
				for _, verb := range []byte("WS") {
					c := dial(t, address)
					c.send(t, request(verb, 1, 3*perBlock))
					o, data := c.outcome(t)
					assert.Regexp(t, `^internal: Codec\.Encode (panicked|returned nil)$`, o.failure)
					assert.Empty(t, data)
					c.requireSquares(t, verb, 5)

					c.send(t, request(verb, 2, 5))
					_, err := c.receive(io.Discard)
					assert.ErrorIs(t, err, io.EOF)
				}
			})
		})
	}
}

func TestEncodeMayReturnBodyItself(t *testing.T) {
	onBothServers(t, func(t *testing.T, f *fixture) {
		f.encode = func(reply sched.Reply) *databuffer.Buffer { return reply.Body }
		c := dial(t, f.start(t))
		c.send(t, request('W', 1, 5))
		requireFrames(t, c, squares(5))
		c.send(t, request('S', 1, 5))
		requireFrames(t, c, squares(5), nil)
		c.send(t, request('?', 1, 5))
		requireFrames(t, c, nil)
	})
}

func requireFrames(t *testing.T, c client, frames ...[]byte) {
	for _, want := range frames {
		frame, err := transport.ReadFrame(c, 1<<10, nil)
		require.NoError(t, err)
		assert.Equal(t, string(want), string(frame.Bytes()))
		frame.Release()
	}
}

func TestAHandlerThatWritesNothingSendsNoTable(t *testing.T) {
	onBothServers(t, func(t *testing.T, f *fixture) {
		f.handler = sched.HandlerFunc(func(context.Context, *sched.Request, *sched.Result) error { return nil })
		c := dial(t, f.start(t))
		c.requireSquares(t, 'W', 0)
		c.requireSquares(t, 'S', 0)
	})
}
