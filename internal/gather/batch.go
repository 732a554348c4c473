package gather

import (
	"net"
	"sync"
)

const (
	// maxBytes lets a block, or the largest slice of an Arrow batch, leave in one call.
	maxBytes = 1<<20 + 1<<18 + 1<<14
	// maxCopied bounds what a stuck connection holds that no account pays for.
	maxCopied = 128 << 10
	// MaxVectors is the most that are sent at once, which is Linux's limit. None is empty.
	MaxVectors = 1024
)

// A batch is what one call of writev sends.
type batch struct {
	vectors net.Buffers
	size    int
	sealed  bool

	copies []byte
	run    int // how many of those bytes, at the end, the last vector has
	loans  []loan
	rest   net.Buffers // still to be sent
}

// A loan is a number of vectors from one lender.
type loan struct {
	lender Lender
	count  int
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func newBatch() *batch { return batches.Get().(*batch) }

func (b *batch) isOpen() bool {
	return !b.sealed && b.size < maxBytes && len(b.copies) < maxCopied && len(b.vectors) < MaxVectors
}

func (b *batch) borrow(p []byte, lender Lender) {
	if len(b.loans) == 0 || b.loans[len(b.loans)-1].lender != lender {
		b.loans = append(b.loans, loan{lender: lender})
	}
	b.loans[len(b.loans)-1].count++
	b.vectors, b.size, b.run = append(b.vectors, p), b.size+len(p), 0
}

// copy joins p to the last vector, if that is a copy too.
func (b *batch) copy(p []byte) {
	if b.run == 0 {
		b.vectors = append(b.vectors, nil)
	}
	b.copies, b.size, b.run = append(b.copies, p...), b.size+len(p), b.run+len(p)
	b.vectors[len(b.vectors)-1] = b.copies[len(b.copies)-b.run:]
}

func (b *batch) sendAll(send func(*net.Buffers) error) error {
	for b.rest = b.vectors; ; {
		if err := send(&b.rest); err != nil || len(b.rest) == 0 {
			return err
		}
		for _, l := range b.loans {
			l.lender.Return(0)
		}
	}
}

func (b *batch) returnLoans() {
	for _, l := range b.loans {
		l.lender.Return(l.count)
	}
}

func (b *batch) recycle() {
	clear(b.vectors)
	clear(b.loans)
	*b = batch{vectors: b.vectors[:0], copies: b.copies[:0], loans: b.loans[:0]}
	batches.Put(b)
}
