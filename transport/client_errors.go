package transport

import (
	"bufio"
	"errors"
	"io"
	"net"
)

var errHTTP2 = errors.New("the server speaks gRPC (HTTP/2), not the TCP protocol")

// refuseHTTP2 waits for the server's first bytes, and fails if they are the
// SETTINGS frame that opens HTTP/2. No response looks like one, since a table's
// version stands where that has zeros.
func refuseHTTP2(in *bufio.Reader) error {
	if _, err := in.Peek(1); err != nil {
		return err
	}
	const lengthSize, typeFlagsAndStream = 3, "\x04\x00\x00\x00\x00\x00"
	head, _ := in.Peek(min(in.Buffered(), lengthSize+len(typeFlagsAndStream)))
	if len(head) > lengthSize && string(head[lengthSize:]) == typeFlagsAndStream {
		return errHTTP2
	}
	return nil
}

// An addresslessReader takes the addresses out of a socket's errors, since the
// connection's own error names the server.
type addresslessReader struct{ socket io.Reader }

func (r addresslessReader) Read(p []byte) (int, error) {
	n, err := r.socket.Read(p)
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Addr != nil {
		err = &net.OpError{Op: op.Op, Err: op.Err}
	}
	return n, err
}
