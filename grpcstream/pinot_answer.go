package grpcstream

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/tablewire/tablewire/datatable"
	"github.com/tablewire/tablewire/internal/wire"
	"github.com/tablewire/tablewire/sched"
)

var errNoSegments = fmt.Errorf("%w: the request names no segments, and a Pinot server searches only those that it is given", sched.ErrBadRequest)

// pinotErrorRoom lets an error with a Java stack trace arrive under any size limit.
const pinotErrorRoom = 1 << 20

// A pinotAnswer makes the checks that Pinot's gRPC server leaves out.
type pinotAnswer struct {
	maxBytes   int64 // zero means no limit
	noSegments bool

	bytes           int64
	hasRows, failed bool
}

func newPinotAnswer(req *sched.Request) (*pinotAnswer, error) {
	a := &pinotAnswer{noSegments: len(req.Segments) == 0}
	text, limited := req.Options[pinotMaxBytesKey]
	if req.MaxResponseBytes != 0 {
		text, limited = strconv.FormatInt(req.MaxResponseBytes, 10), true
	}
	if !limited {
		return a, nil
	}
	var err error
	a.maxBytes, err = strconv.ParseInt(text, 10, 64)
	if err != nil || a.maxBytes < 1 {
		return nil, fmt.Errorf("%w: %s is %.40q, not an integer of at least 1", sched.ErrBadRequest, pinotMaxBytesKey, text)
	}
	return a, nil
}

// tableLimit lowers the limit on one table, so that gRPC refuses a huge one without reading it.
func (a *pinotAnswer) tableLimit(limit int) int {
	if a.maxBytes == 0 {
		return limit
	}
	return int(min(int64(limit), max(a.maxBytes, pinotErrorRoom)))
}

// checked returns receive with the checks added.
func (a *pinotAnswer) checked(receive wire.Receiver) wire.Receiver {
	return func() (*datatable.Table, bool, error) {
		table, last, err := receive()
		if errors.Is(err, datatable.ErrTooLarge) && a.maxBytes > 0 {
			err = fmt.Errorf("grpcstream: the request allows %d bytes: %w", a.maxBytes, err)
		}
		if err != nil {
			return nil, false, err
		}
		if err := a.check(table, last); err != nil {
			table.Release()
			return nil, false, err
		}
		return table, last, nil
	}
}

func (a *pinotAnswer) check(table *datatable.Table, last bool) error {
	if table.HasSchema() {
		a.bytes += int64(table.Size())
	}
	if a.maxBytes > 0 && a.bytes > a.maxBytes {
		return &datatable.SizeError{Size: a.bytes, Limit: a.maxBytes}
	}
	if !a.noSegments {
		return nil
	}
	notes := table.Notes()
	a.hasRows = a.hasRows || table.Rows() > 0
	a.failed = a.failed || len(notes.Exceptions) > 0 // the server's own error says more
	// An aggregate over no segments still has a row, such as a count of 0.
	if last && !a.failed && (!a.hasRows || notes.Metadata["numSegmentsQueried"] == "0") {
		return errNoSegments
	}
	return nil
}
