package httpserver

import (
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/serve"
)

const (
	// pieceBytes lets a block, the piece being made and the one being written fit in what a stream reserves.
	pieceBytes = 256 << 10
	// stepBytes is about what is compressed in one time slice.
	stepBytes = 32 << 10
	// zstdBytes is about what a compressor with a window of zstdWindow holds.
	zstdBytes, zstdWindow = 1 << 20, 64 << 10
)

// encodings are in order of preference.
func encodings() []string { return []string{"zstd", "gzip", "identity"} }

// compressorBytes is what a response in that encoding holds between its writes.
func compressorBytes(encoding string) int64 {
	if encoding == "zstd" {
		return zstdBytes
	}
	return 0
}

var zstdWriters = sync.Pool{New: func() any {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(zstdWindow), // the options are valid
		zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
	return w
}}

type compressor interface {
	io.WriteCloser
	Flush() error
}

// A pipeline is what a format writes to. It compresses, if asked, into pages that are charged to the request.
type pipeline struct {
	pager
	compressor compressor
	payer      databuffer.Account // of the compressor, if any
}

func (p *pipeline) begin(out serve.Output, encoding string) error {
	p.out, p.pages.Account = out, databuffer.AccountFrom(out.Context)
	switch {
	case p.compressor != nil:
	case encoding == "gzip":
		p.compressor, _ = gzip.NewWriterLevel(&p.pager, gzip.StatelessCompression) // which holds no memory between writes
	case encoding == "zstd":
		if account, ok := p.pages.Account.(databuffer.WaitingAccount); ok {
			if _, err := account.AwaitCharge(out.Context, zstdBytes, zstdBytes); err != nil {
				return err
			}
			p.payer = account
		}
		w := zstdWriters.Get().(*zstd.Encoder)
		w.Reset(&p.pager)
		p.compressor = w
	}
	return nil
}

// Write ends the request's time slices as it goes.
func (p *pipeline) Write(data []byte) (written int, err error) {
	var next io.Writer = &p.pager
	if p.compressor != nil {
		next = p.compressor
	}
	for written < len(data) && err == nil {
		var n int
		n, err = next.Write(data[written:min(len(data), written+stepBytes)])
		written += n
		if err == nil {
			err = p.out.Check()
		}
	}
	return written, err
}

// writeBuffer takes ownership of buf. Unless it must be compressed, it is not copied.
func (p *pipeline) writeBuffer(buf *databuffer.Buffer) error {
	if p.compressor == nil {
		return p.send(buf)
	}
	defer buf.Release()
	_, err := buf.WriteTo(p)
	return err
}

// flush sends all that has been written, so that a slow query's rows are not held back.
func (p *pipeline) flush() error {
	if p.compressor != nil {
		if err := p.compressor.Flush(); err != nil {
			return err
		}
	}
	return p.sendPages()
}

func (p *pipeline) close() error {
	if p.compressor != nil {
		if err := p.compressor.Close(); err != nil {
			return err
		}
	}
	if !p.begun { // even an empty body has its headers
		return p.send(p.pages.Finish())
	}
	return p.sendPages()
}

func (p *pipeline) release() {
	p.pages.Release()
	if w, ok := p.compressor.(*zstd.Encoder); ok {
		w.Reset(nil)
		zstdWriters.Put(w)
	}
	if p.payer != nil {
		p.payer.Refund(zstdBytes)
	}
}

// A pager fills pages, and sends them a piece at a time.
type pager struct {
	out   serve.Output // of the call in progress
	pages databuffer.Writer
	begun bool // a piece has been sent
}

func (p *pager) Write(data []byte) (written int, _ error) {
	for written < len(data) {
		if err := p.pages.GrowContext(p.out.Context); err != nil {
			return written, err
		}
		n := copy(p.pages.BorrowSpare(), data[written:])
		p.pages.Advance(n)
		written += n
		if p.pages.Len() >= pieceBytes {
			if err := p.sendPages(); err != nil {
				return written, err
			}
		}
	}
	return written, nil
}

func (p *pager) sendPages() error {
	if p.pages.Len() == 0 {
		return nil
	}
	return p.send(p.pages.Finish())
}

func (p *pager) send(piece *databuffer.Buffer) error {
	err := p.out.Send(piece)
	p.begun = p.begun || err == nil
	return err
}
