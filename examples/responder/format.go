package main

import (
	"encoding/binary"
	"errors"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/sched"
	"github.com/tablewire/tablewire/transport"
)

// A query asks for the first count squares.
type query struct{ count uint32 }

var verbs = map[byte]transport.Action{'W': transport.Answer, 'S': transport.Stream, 'C': transport.Cancel}

func decode(frame []byte, req *sched.Request) (transport.Action, error) {
	if len(frame) >= 5 { // first, so that a refusal has the id
		req.ID = int64(binary.BigEndian.Uint32(frame[1:]))
	}
	if len(frame) == 9 {
		q := query{count: binary.BigEndian.Uint32(frame[5:])}
		if action, known := verbs[frame[0]]; known && q.count <= 1<<25 {
			req.Body = q
			return action, nil
		}
	}
	return 0, errors.New("want W, S or C, a 4-byte id, and a 4-byte count of at most 2^25")
}

func encode(reply sched.Reply) *databuffer.Buffer {
	header := binary.BigEndian.AppendUint32([]byte{'P'}, uint32(reply.Request.ID))
	if reply.Err != nil {
		header[0] = 'F'
		return databuffer.Wrap(append(header, sched.ExceptionFor(reply.Err).Message...))
	} else if reply.Last {
		header[0] = 'E'
	}
	head := databuffer.Wrap(header)
	defer head.Release()
	return databuffer.Join(head, reply.Body)
}
