// Package columnar is how a streaming builder gives rows of numbers to a server in Arrow's
// layout, which spares that server the turning of tables into columns.
//
// The scheduler puts an [Offer] in the builder's context. Once a stream has proved long, the
// builder offers an empty [Block]. If that is taken, it makes blocks in place of tables.
package columnar

import (
	"context"

	"github.com/tablewire/tablewire/databuffer"
)

// A Block is rows with the schema of the tables before it.
type Block struct {
	Rows    int
	Columns []Column
}

// A Column is one column of a [Block].
type Column struct {
	// Values has 4 or 8 bytes for each row, in the processor's own order.
	Values *databuffer.Buffer
	// Validity has a bit for each row, lowest first, which is 0 for a null. It is nil if Nulls is 0.
	Validity []byte
	Nulls    int
}

// Release releases the values.
func (b *Block) Release() {
	for _, c := range b.Columns {
		c.Values.Release()
	}
}

// An Offer sends block if the client reads that layout. The caller still releases it.
type Offer func(block *Block) (taken bool, err error)

type offerKey struct{}

type terms struct {
	blockBytes int
	offer      Offer
}

// WithOffer returns the context for a builder whose blocks go to offer, and have at most blockBytes of values.
func WithOffer(ctx context.Context, blockBytes int, offer Offer) context.Context {
	return context.WithValue(ctx, offerKey{}, terms{blockBytes, offer})
}

// OfferFrom returns what [WithOffer] was given, or zeros.
func OfferFrom(ctx context.Context) (blockBytes int, _ Offer) {
	t, _ := ctx.Value(offerKey{}).(terms)
	return t.blockBytes, t.offer
}
