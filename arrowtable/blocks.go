package arrowtable

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tablewire/tablewire/databuffer"
	"github.com/tablewire/tablewire/internal/columnar"
)

// takesBlocks reports whether a builder's columns of numbers are the stream's values as they are.
func (w *Writer) takesBlocks() bool {
	return w.columns != nil && w.codec == nil && !slices.ContainsFunc(w.schema.Fields(), func(f arrow.Field) bool {
		switch f.Type.ID() {
		case arrow.INT32, arrow.INT64, arrow.FLOAT32, arrow.FLOAT64, arrow.DATE32, arrow.TIMESTAMP, arrow.DURATION:
			return false
		default:
			return true
		}
	})
}

// writeBlock sends a block's own pages as the body of a batch. An arrow.Array would need them to be contiguous.
func (w *Writer) writeBlock(block *columnar.Block) error {
	parts := make([]*databuffer.Buffer, 0, 16)
	defer func() {
		for _, part := range parts {
			part.Release()
		}
	}()
	w.header.reset(block.Rows)
	add := func(buffer *databuffer.Buffer) {
		w.header.addBuffer(buffer.Len())
		parts = append(parts, buffer)
		if n := paddingAfter(buffer.Len()); n > 0 {
			parts = append(parts, databuffer.Wrap(make([]byte, n)))
		}
	}
	for i, column := range block.Columns {
		w.header.addColumn(column.Nulls)
		if column.Nulls == 0 {
			w.header.addBuffer(0)
		} else if field := w.schema.Field(i); field.Nullable {
			add(databuffer.Wrap(column.Validity))
		} else {
			return columnError(i, field.Name, errUnexpectedNull)
		}
		add(column.Values.Retain())
	}
	body := databuffer.Join(parts...)
	defer body.Release()
	return w.out.writePages(w.header.encode(), body)
}
