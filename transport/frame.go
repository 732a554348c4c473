package transport

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/tcpconn"
)

// WriteFrame writes payload, which may be any bytes, behind its length. A TCP
// or Unix connection gets the pages through writev. The caller still releases payload.
func WriteFrame(w io.Writer, payload *databuffer.Buffer) error {
	size := payload.Len()
	if size > datatable.MaxTableBytes {
		return &datatable.SizeError{Size: int64(size), Limit: datatable.MaxTableBytes}
	}
	prefix := databuffer.Wrap(binary.BigEndian.AppendUint32(nil, uint32(size)))
	defer prefix.Release()
	frame := databuffer.Join(prefix, payload)
	defer frame.Release()
	_, err := frame.WriteTo(w)
	return err
}

// ReadFrame reads one frame into pages, which are taken, and charged to account
// unless it is nil, only as bytes arrive. It refuses a frame of more than limit
// bytes with a [datatable.SizeError], and returns [io.EOF] only between frames.
func ReadFrame(r io.Reader, limit int, account databuffer.Account) (*databuffer.Buffer, error) {
	return new(frameReader).read(r, limit, account)
}

// A frameReader holds what each call of [ReadFrame] would allocate.
type frameReader struct {
	prefix [tcpconn.PrefixSize]byte
	body   io.LimitedReader
	pages  databuffer.Writer // empty between frames
}

func (f *frameReader) read(r io.Reader, limit int, account databuffer.Account) (*databuffer.Buffer, error) {
	if _, err := io.ReadFull(r, f.prefix[:]); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(f.prefix[:]))
	if size > int64(limit) {
		return nil, &datatable.SizeError{Size: size, Limit: int64(limit)}
	}
	w := &f.pages
	w.Account = account
	defer func() {
		w.Release()
		w.Account = nil
	}()
	f.body = io.LimitedReader{R: r, N: size}
	n, err := w.ReadFrom(&f.body)
	if err == nil && n < size {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, fmt.Errorf("after %d of a frame's %d bytes: %w", n, size, err)
	}
	return w.Finish(), nil
}
