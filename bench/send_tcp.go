package main

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"

	"google.golang.org/protobuf/proto"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/tcpconn"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
	"github.com/tablewire/tablewire/transport/gnetserver"
)

type tcpServer interface {
	Serve(net.Listener) error
	Close() error
}

func setUpSendTCP(f *fixture) (ours, rival side, err error) {
	return againstRawWrite(f, func(s sched.Scheduler) tcpServer { return &transport.Server{Scheduler: s} })
}

func setUpSendGnet(f *fixture) (ours, rival side, err error) {
	return againstRawWrite(f, func(s sched.Scheduler) tcpServer { return &gnetserver.Server{Scheduler: s} })
}

// againstRawWrite pits a server against one write of a contiguous frame. Both
// have the same receiver, so only the send paths differ.
func againstRawWrite(f *fixture, newServer func(sched.Scheduler) tcpServer) (ours, rival side, err error) {
	result, err := newReadyResult(f, false)
	if err != nil {
		return ours, rival, err
	}
	server := newServer(result)
	f.cleanUp(func() { _ = server.Close() })
	if ours, err = receiveFrames(f, result, server.Serve); err != nil {
		return ours, rival, err
	}
	rival, err = receiveFrames(f, result, serveRaw(framed(result.last.Bytes())))
	return ours, rival, err
}

func framed(payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(payload))), payload...)
}

// serveRaw answers each request of one connection with a single write.
func serveRaw(response []byte) func(net.Listener) error {
	return func(listener net.Listener) error {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		defer conn.Close()
		requests := newFrameReader(conn)
		for {
			if _, err := requests.copyNext(io.Discard); err != nil {
				return err
			}
			if _, err := conn.Write(response); err != nil {
				return err
			}
		}
	}
}

// receiveFrames starts a server, and returns the side that asks it for result.
func receiveFrames(f *fixture, result *readyResult, serve func(net.Listener) error) (side, error) {
	message, err := proto.Marshal(wire.Encode(f.ctx, new(sched.Request), 1, wire.Answer))
	if err != nil {
		return side{}, err
	}
	conn, err := f.connectTCP(serve)
	if err != nil {
		return side{}, err
	}
	request, responses := framed(message), newFrameReader(conn)
	fetch := func(w io.Writer) error {
		if _, err := conn.Write(request); err != nil {
			return err
		}
		size, err := responses.copyNext(w)
		if err != nil {
			return err
		}
		return result.checkSize(size)
	}
	return side{
		check: func() error {
			var received bytes.Buffer
			if err := fetch(&received); err != nil {
				return err
			}
			return result.verify(func(visit func(*datatable.Table) error) error { return visitBytes(received.Bytes(), visit) })
		},
		measure: f.throughput(result.bytes, func() error { return fetch(io.Discard) }),
	}, nil
}

// A frameReader reads through one buffer that stays in the processor's cache,
// so that it holds the sender back as little as it can.
type frameReader struct {
	conn    net.Conn
	scratch []byte
}

func newFrameReader(conn net.Conn) *frameReader { return &frameReader{conn, make([]byte, 256<<10)} }

// copyNext passes the payload of one frame to w, and returns its size.
func (r *frameReader) copyNext(w io.Writer) (int, error) {
	if _, err := io.ReadFull(r.conn, r.scratch[:tcpconn.PrefixSize]); err != nil {
		return 0, err
	}
	size := int(binary.BigEndian.Uint32(r.scratch))
	for left := size; left > 0; {
		n, err := r.conn.Read(r.scratch[:min(left, len(r.scratch))])
		if err != nil {
			return 0, err
		}
		if _, err := w.Write(r.scratch[:n]); err != nil {
			return 0, err
		}
		left -= n
	}
	return size, nil
}
