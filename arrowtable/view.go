package arrowtable

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// A view sees through dictionaries, run ends and extensions to an array's values.
type view struct {
	values arrow.Array
	// index returns a row's place in values, or -1 for a null. Nil means the row's own number.
	index func(row int) int
}

func viewOf(a arrow.Array) view {
	switch a := a.(type) {
	case array.ExtensionArray:
		return viewOf(a.Storage())
	case *array.Dictionary:
		return viewOf(a.Dictionary()).through(func(row int) int {
			if a.IsNull(row) {
				return -1
			}
			return a.GetValueIndex(row)
		})
	case *array.RunEndEncoded:
		return viewOf(a.Values()).through(a.GetPhysicalIndex)
	default:
		return view{values: a}
	}
}

func (v view) through(outer func(int) int) view {
	return view{v.values, func(row int) int {
		if at := outer(row); at >= 0 {
			return v.locate(at)
		}
		return -1
	}}
}

// locate returns a row's place in values, or -1 if it is null.
func (v view) locate(row int) int {
	if v.index != nil {
		return v.index(row)
	}
	if v.values.IsNull(row) {
		return -1
	}
	return row
}

func (v view) mayHaveNulls() bool { return v.index != nil || v.values.NullN() > 0 }
