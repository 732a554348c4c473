package datatable

import (
	"errors"
	"fmt"
	"math"
)

// ErrMalformed is wrapped by every error about bytes that are not a valid table.
var ErrMalformed = errors.New("datatable: malformed table")

// ErrTooLarge matches a [SizeError].
var ErrTooLarge = errors.New("datatable: response too large")

// MaxTableBytes is the size of the largest table, whose offsets are 32 bits.
const MaxTableBytes = math.MaxInt32

// A SizeError reports a response that passed a limit on its size.
type SizeError struct {
	// Size is the number of bytes seen when the work stopped.
	Size int64
	// Limit is the most that was allowed.
	Limit int64
}

// Error gives the size and the limit.
func (e *SizeError) Error() string {
	text := fmt.Sprintf("datatable: response of at least %d bytes is over the limit of %d", e.Size, e.Limit)
	if e.Limit == MaxTableBytes {
		text += "; one table cannot pass 2 GiB, so stream the result"
	}
	return text
}

// Is reports whether target is [ErrTooLarge].
func (e *SizeError) Is(target error) bool { return target == ErrTooLarge }

// A Code is one of Pinot's error codes. Any code can be read, but only 0 to
// 1000 can be written, because Pinot's brokers throw on others.
type Code int32

// The codes that a server has reason to send.
const (
	CodeSQLParsing      Code = 150
	CodeAccessDenied    Code = 180
	CodeExecution       Code = 200
	CodeShuttingDown    Code = 210
	CodeOutOfCapacity   Code = 211
	CodeTableMissing    Code = 230
	CodeSegmentsMissing Code = 235
	CodeQueueTimeout    Code = 240
	CodeResourceLimit   Code = 245
	CodeTimeout         Code = 250
	CodeInternal        Code = 450
	CodeCancelled       Code = 503 // also a response over its size limit
	CodeValidation      Code = 700
	CodeUnknownColumn   Code = 710
	CodeUnknown         Code = 1000
)

// An Exception is an error that a table carries. A handler returns one to
// choose the code that its client sees.
type Exception struct {
	Code    Code
	Message string
}

// Error gives the message and the code.
func (e Exception) Error() string { return fmt.Sprintf("%s (code %d)", e.Message, e.Code) }
