package httpserver

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/serve"
	"github.com/tablewire/tablewire/internal/timeslice"
)

// A body is a response as its pieces are written. The serving core also takes it for the connection, which it may close.
type body struct {
	w                     http.ResponseWriter
	control               *http.ResponseController
	contentType, encoding string
	slices                timeslice.Writer

	// writing is held through each write, since w may not be used once the handler has returned.
	writing sync.Mutex

	mu           sync.Mutex
	piece        *databuffer.Buffer // being written
	begun, ended bool
}

var errBodyEnded = errors.New("httpserver: the response has ended")

// gatherers join pages, since net/http makes two system calls for each write.
var gatherers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 128<<10) }}

// write sends one piece, after the headers if it is the first.
func (b *body) write(w serve.Write, gather bool) (err error) {
	b.writing.Lock()
	defer b.writing.Unlock()
	defer func() { b.endPiece(w.Payload, err) }()
	if err := b.beginPiece(w.Payload); err != nil {
		return err
	}
	if gather {
		gatherer := gatherers.Get().(*bufio.Writer)
		gatherer.Reset(b.w)
		if err = b.writeSegments(gatherer, w); err == nil {
			err = gatherer.Flush()
		}
		if err == nil { // otherwise HTTP/2 may still be reading it
			gatherer.Reset(nil)
			gatherers.Put(gatherer)
		}
	} else {
		err = b.writeSegments(b.w, w)
	}
	if err != nil {
		return err
	}
	if err := b.control.Flush(); !errors.Is(err, http.ErrNotSupported) {
		return err
	}
	return nil
}

func (b *body) writeSegments(out io.Writer, w serve.Write) error {
	sent := 0
	for segment := range w.Payload.BorrowSegments() {
		if _, err := out.Write(segment); err != nil {
			return err
		}
		sent += len(segment)
		if sent >= timeslice.WriteBytes {
			sent = 0
			w.Progress()
			b.slices.Pause()
		}
	}
	return nil
}

func (b *body) beginPiece(piece *databuffer.Buffer) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended {
		return errBodyEnded
	}
	if !b.begun {
		b.w.Header().Set("Content-Type", b.contentType)
		if b.encoding != "" {
			b.w.Header().Set("Content-Encoding", b.encoding)
		}
	}
	b.begun, b.piece = true, piece
	return nil
}

func (b *body) endPiece(piece *databuffer.Buffer, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil {
		piece.Abandon() // HTTP/2 may still be reading it
	}
	piece.Release()
	b.piece = nil
}

// Drain implements [serve.Member]. The server drains its own connections.
func (*body) Drain() {}

// Close implements [serve.Member]. It cuts a response that has begun.
func (b *body) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.ended {
		b.cut()
	}
}

// cut ends the write in progress, and keeps the server from ending the response well, whatever middleware does.
func (b *body) cut() {
	b.ended = true
	if b.begun {
		_ = b.control.SetWriteDeadline(time.Unix(1, 0))
	}
	if b.piece != nil {
		b.piece.Uncharge() // over HTTP/2 the write lasts for as long as the connection is stuck
	}
}

// close returns once nothing more will be written, and reports whether anything was.
func (b *body) close(failure error) (begun bool) {
	if failure != nil {
		b.Close()
	}
	b.writing.Lock()
	defer b.writing.Unlock()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = true
	return b.begun
}
