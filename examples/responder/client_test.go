package main

import (
	"encoding/binary"
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A client speaks the format with the standard library alone.
type client struct{ net.Conn }

func dial(t *testing.T, address string) client {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(5*time.Minute)))
	return client{conn}
}

func request(verb byte, id, count uint32) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{verb}, id), count)
}

func (c client) send(t *testing.T, frame []byte) {
	_, err := c.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...))
	require.NoError(t, err)
}

type header struct {
	Length uint32
	Kind   byte
	ID     uint32
}

type outcome struct {
	id      uint32
	parts   int
	failure string
}

// receive copies one response's data to out.
func (c client) receive(out io.Writer) (o outcome, err error) {
	for scratch := make([]byte, 256<<10); ; o.parts++ {
		var h header
		if err := binary.Read(c, binary.BigEndian, &h); err != nil {
			return o, err
		}
		body := io.LimitReader(c, int64(h.Length)-5)
		o.id = h.ID
		if h.Kind == 'F' {
			text, err := io.ReadAll(body)
			o.failure = string(text)
			return o, err
		}
		if _, err := io.CopyBuffer(out, body, scratch); err != nil || h.Kind == 'E' {
			return o, err
		}
	}
}

func squares(count uint32) []byte {
	data := make([]byte, 0, 8*count)
	for n := range uint64(count) {
		data = binary.BigEndian.AppendUint64(data, n*n)
	}
	return data
}
