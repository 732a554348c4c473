package arrowtable

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

func holdsDictionary(a arrow.Array) bool { return holds(a.DataType(), arrow.DICTIONARY) }

// sentDictionaries are those of a stream's last batch.
//
// An ipc.Writer does not send a dictionary that is about equal to the one before: it
// overlooks floats that differ by under 1e-5, and NULs at the end of text. The client
// would then read the new rows with the old values.
type sentDictionaries []arrow.ArrayData

// update takes batch's dictionaries, and reports whether an ipc.Writer would overlook a change in one.
func (s *sentDictionaries) update(batch arrow.RecordBatch) (overlooked bool) {
	var next sentDictionaries
	for _, column := range batch.Columns() {
		next.collect(column.Data())
	}
	for i, last := range *s { // the schema is the same, so there are as many
		overlooked = overlooked || last != next[i] && differsByLittle(last, next[i])
	}
	s.release()
	*s = next
	return overlooked
}

func (s *sentDictionaries) collect(data arrow.ArrayData) {
	if storageOf(data.DataType()).ID() == arrow.DICTIONARY {
		data = data.Dictionary()
		data.Retain()
		*s = append(*s, data)
	}
	for _, child := range data.Children() {
		s.collect(child)
	}
}

func differsByLittle(last, next arrow.ArrayData) bool {
	a, b := array.MakeFromData(last), array.MakeFromData(next)
	defer releaseAll([]arrow.Array{a, b})
	return !array.Equal(a, b) && array.ApproxEqual(a, b, array.WithNaNsEqual(true))
}

func (s *sentDictionaries) release() {
	for _, data := range *s {
		data.Release()
	}
	*s = nil
}
