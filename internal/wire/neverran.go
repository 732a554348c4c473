package wire

import (
	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/fate"
	"github.com/tablewire/tablewire/sched"
)

// DropNeverRan removes the "never ran" entry from a table's metadata, and reports whether
// there was one. In a table that a scheduler passes on, it is about some other request.
func DropNeverRan(notes datatable.Notes) bool {
	found := notes.Metadata[fate.Key] == fate.NeverRanValue
	if found {
		delete(notes.Metadata, fate.Key)
	}
	return found
}

// ErrorOf returns the error that a received table carries, or nil.
func ErrorOf(table *datatable.Table) error {
	err := sched.ErrorFrom(table.Exceptions())
	if err != nil && !table.HasSchema() && table.Notes().Metadata[fate.Key] == fate.NeverRanValue {
		return fate.NeverRan(err)
	}
	return err
}
