package render

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/tablewire/tablewire/datatable"
)

const (
	// A query that ends within progressDelay shows nothing.
	progressDelay    = time.Second
	progressInterval = 250 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// A Progress is a [Writer] that shows on a terminal how much has passed through it.
type Progress struct {
	// Shared says that rows go to the same terminal, so the line must make way for them.
	Shared bool

	next     Writer
	terminal io.Writer
	start    time.Time

	mu             sync.Mutex // held while next writes, perhaps to the same terminal
	timer          *time.Timer
	rows, bytes    int64
	shown, stopped bool
}

// NewProgress returns a Progress in front of next. It must be stopped.
func NewProgress(next Writer, terminal io.Writer) *Progress {
	p := &Progress{next: next, terminal: terminal, start: time.Now()}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(progressDelay, p.show)
	return p
}

func (p *Progress) show() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return
	}
	megabytes := float64(p.bytes) / 1e6
	_, _ = fmt.Fprintf(p.terminal, "%s%d rows, %.1f MB, %.1f MB/s", eraseLine, p.rows, megabytes, megabytes/time.Since(p.start).Seconds())
	p.shown = true
	p.timer.Reset(progressInterval)
}

func (p *Progress) erase() {
	if p.shown {
		_, _ = io.WriteString(p.terminal, eraseLine)
		p.shown = false
	}
}

// Write implements [Writer].
func (p *Progress) Write(table *datatable.Table) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.Shared {
		p.erase()
	}
	p.rows += int64(table.Rows())
	p.bytes += int64(table.Size())
	return p.next.Write(table)
}

// Close implements [Writer].
func (p *Progress) Close() error {
	p.Stop()
	return p.next.Close()
}

// Stop erases the line for good.
func (p *Progress) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	p.timer.Stop()
	p.erase()
}
