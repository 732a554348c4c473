package cli

import (
	"io"

	"github.com/tablewire/tablewire/arrowtable"
	"github.com/tablewire/tablewire/datatable"
)

// An arrowStream writes the format "arrow", and can make its reader fail.
type arrowStream struct {
	*arrowtable.Writer
	out   io.Writer
	begun bool
}

func newArrowStream(out io.Writer) *arrowStream {
	return &arrowStream{Writer: arrowtable.NewWriter(out), out: out}
}

func (s *arrowStream) Write(table *datatable.Table) error {
	s.begun = s.begun || table.HasSchema()
	return s.Writer.Write(table)
}

// unfinishedMessage is the marker of a message, a length of 8, and only one of those bytes.
const unfinishedMessage = "\xff\xff\xff\xff" + "\x08\x00\x00\x00" + "\x00"

// cut ends a failed stream inside a message. Arrow's readers take one that stops between messages for whole.
func (s *arrowStream) cut() {
	s.Release()
	if s.begun {
		_, _ = io.WriteString(s.out, unfinishedMessage) // the caller has the first failure to report
	}
}
