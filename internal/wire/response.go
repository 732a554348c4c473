package wire

import (
	"context"
	"errors"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/datatable"
)

// DefaultMaxTableBytes is the largest table that a client accepts by default.
const DefaultMaxTableBytes = 1 << 30

// Charge moves a received table to the account in ctx, if there is one. It
// releases the table if the account refuses.
func Charge(ctx context.Context, table *datatable.Table) error {
	account := databuffer.AccountFrom(ctx)
	if account == nil {
		return nil
	}
	buf := table.Buffer()
	defer buf.Release()
	err := buf.MoveTo(account)
	if err != nil {
		table.Release()
	}
	return err
}

// Whole turns the table of a whole response into a client's result: the table,
// an error, or both for a partial result.
func Whole(table *datatable.Table) (*datatable.Table, error) {
	err := ErrorOf(table)
	if err != nil && !table.HasSchema() {
		table.Release()
		return nil, err
	}
	return table, err
}

// A Receiver returns the next table of a stream, and whether it is the last.
type Receiver func() (table *datatable.Table, last bool, err error)

var errSchemaChanged = errors.New("tablewire: the schema changed in the middle of a stream")

// Drain yields a stream's tables, each released when its turn ends, and then
// the stream's error if it has one.
func Drain(receive Receiver, yield func(*datatable.Table, error) bool) {
	var schema datatable.Schema
	var hasSchema bool
	var failure error
	for last := false; !last; {
		table, isLast, err := receive()
		if err != nil {
			failure = errors.Join(failure, err)
			break
		}
		last = isLast
		failure = errors.Join(failure, ErrorOf(table))

		switch {
		case table.HasSchema() && !hasSchema:
			schema, hasSchema = table.Schema(), true
		case table.HasSchema():
			if schema, err = schema.Combine(table.Schema()); err != nil {
				table.Release()
				failure, last = errors.Join(failure, errSchemaChanged, err), true
				continue
			}
		case failure != nil:
			table.Release()
			continue
		case hasSchema:
			table, failure = withSchema(table, schema)
			if failure != nil {
				continue
			}
		}
		if !lend(table, yield) {
			return
		}
	}
	if failure != nil {
		yield(nil, failure)
	}
}

func lend(table *datatable.Table, yield func(*datatable.Table, error) bool) bool {
	defer table.Release()
	return yield(table, nil)
}

// withSchema replaces a stream's closing table with an empty one that has the stream's
// schema and the same notes, so that a loop over the stream needs no special case for it.
func withSchema(closing *datatable.Table, schema datatable.Schema) (*datatable.Table, error) {
	defer closing.Release()
	b := datatable.NewBuilder(context.Background(), schema, datatable.Options{})
	_ = b.SetNotes(closing.Notes()) // Finish reports its error
	buf, err := b.Finish()
	if err != nil {
		return nil, err
	}
	defer buf.Release()
	return datatable.Decode(buf)
}
