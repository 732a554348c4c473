package pinot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"unicode/utf8"

	"github.com/apache/thrift/lib/go/thrift"
)

const (
	// maxDepth is in Thrift structs, of which a nested function takes two.
	maxDepth = 2048
	// maxElements is for all the lists and maps of a request together.
	maxElements = 1 << 21
	// minStructBytes is less than any struct in a list takes, apart from its own lists.
	minStructBytes = 4
)

// A reader walks Thrift's compact protocol. It keeps its first error, after
// which values are zero and loops end.
type reader struct {
	ctx   context.Context // Thrift wants one, though nothing here blocks
	input *bytes.Buffer
	proto *thrift.TCompactProtocol
	err   error

	at       place
	next     thrift.TType // of the value to be read; STOP once it has been
	depth    int
	elements int
	// unclaimed is the input's size, less the least that the lists seen so far must take.
	// Checking each list's count only against the bytes left would let every nested list
	// claim all of them, and so allocate far more than the input's size.
	unclaimed int
}

// A place is a field of a struct.
type place struct {
	name  string
	field int16
}

func newReader(data []byte) *reader {
	input := bytes.NewBuffer(data)
	return &reader{
		ctx: context.Background(), input: input, next: thrift.STRUCT, unclaimed: len(data),
		proto: thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: input}, nil),
	}
}

// finish reports how the reading of the outermost struct went.
func (r *reader) finish(name string) error {
	if r.input.Len() > 0 {
		r.failf("%d bytes follow its end", r.input.Len())
	}
	if r.err != nil {
		return fmt.Errorf("pinot: cannot read a Thrift %s: %w", name, r.err)
	}
	return nil
}

func (r *reader) failf(format string, args ...any) {
	if r.err == nil {
		r.check(fmt.Errorf(format, args...))
	}
}

// check keeps err if it is the first, and reports whether all is still well.
func (r *reader) check(err error) bool {
	if err == nil || r.err != nil {
		return r.err == nil
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	r.err = err
	if r.at.field != 0 {
		r.err = fmt.Errorf("field %d of %s: %w", r.at.field, r.at.name, err)
	}
	return false
}

// take reports whether a value of the given type can be read now.
func (r *reader) take(want thrift.TType) bool {
	if r.next != want {
		r.failf("its type is %v, not %v", r.next, want)
	}
	r.next = thrift.STOP
	return r.err == nil
}

// fields yields the id of each field of a struct, and skips those that the loop does not read.
func (r *reader) fields(name string, required ...int16) iter.Seq[int16] {
	return func(yield func(int16) bool) {
		if r.depth == maxDepth {
			r.failf("it nests deeper than the limit of %d structs", maxDepth)
		}
		if !r.take(thrift.STRUCT) {
			return
		}
		outer := r.at
		r.depth++
		_, err := r.proto.ReadStructBegin(r.ctx)
		var seen uint64
		for r.check(err) {
			var id int16
			_, r.next, id, err = r.proto.ReadFieldBegin(r.ctx)
			if err != nil {
				continue
			}
			if r.next == thrift.STOP {
				r.check(r.proto.ReadStructEnd(r.ctx))
				break
			}
			r.at = place{name, id}
			seen |= 1 << uint16(id)
			if !yield(id) {
				return
			}
			if r.next != thrift.STOP && r.err == nil {
				err = thrift.SkipDefaultDepth(r.ctx, r.proto, r.next)
			}
		}
		r.depth--
		r.at = outer
		for _, id := range required {
			if seen&(1<<id) == 0 {
				r.failf("%s lacks its required field %d", name, id)
			}
		}
	}
}

// claim reports whether the input can hold n more elements of the given type.
func (r *reader) claim(n int, kind thrift.TType) bool {
	r.elements += n
	r.unclaimed -= n
	if kind == thrift.STRUCT {
		r.unclaimed -= n * (minStructBytes - 1)
	}
	switch {
	case r.elements > maxElements:
		r.failf("its lists and maps are over the limit of %d elements", maxElements)
	case r.unclaimed < 0:
		r.failf("it is too short for %d more elements", n)
	}
	return r.err == nil
}

func list[T any](r *reader, kind thrift.TType, element func() T) []T {
	if !r.take(thrift.LIST) {
		return nil
	}
	sent, n, err := r.proto.ReadListBegin(r.ctx)
	if !r.check(err) || !r.claim(n, kind) {
		return nil
	}
	values := make([]T, n)
	for i := 0; i < n && r.err == nil; i++ {
		r.next = sent
		values[i] = element()
	}
	return values
}

func entries[T any](r *reader, kind thrift.TType, element func() T) iter.Seq2[T, T] {
	return func(yield func(key, value T) bool) {
		if !r.take(thrift.MAP) {
			return
		}
		keyType, valueType, n, err := r.proto.ReadMapBegin(r.ctx)
		if !r.check(err) || !r.claim(n, kind) {
			return
		}
		for i := 0; i < n && r.err == nil; i++ {
			r.next = keyType
			key := element()
			r.next = valueType
			if !yield(key, element()) {
				return
			}
		}
	}
}

func scalar[T any](r *reader, kind thrift.TType, read func(context.Context) (T, error)) (value T) {
	if r.take(kind) {
		var err error
		value, err = read(r.ctx)
		r.check(err)
	}
	return value
}

func (r *reader) bool() bool      { return scalar(r, thrift.BOOL, r.proto.ReadBool) }
func (r *reader) i8() int8        { return scalar(r, thrift.BYTE, r.proto.ReadByte) }
func (r *reader) i16() int16      { return scalar(r, thrift.I16, r.proto.ReadI16) }
func (r *reader) i32() int32      { return scalar(r, thrift.I32, r.proto.ReadI32) }
func (r *reader) i64() int64      { return scalar(r, thrift.I64, r.proto.ReadI64) }
func (r *reader) double() float64 { return scalar(r, thrift.DOUBLE, r.proto.ReadDouble) }
func (r *reader) binary() []byte  { return scalar(r, thrift.STRING, r.proto.ReadBinary) }

func (r *reader) string() string {
	text := scalar(r, thrift.STRING, r.proto.ReadString)
	if !utf8.ValidString(text) {
		r.failf("%.40q is not UTF-8", text)
	}
	return text
}

func (r *reader) strings() []string { return list(r, thrift.STRING, r.string) }
func (r *reader) i32s() []int32     { return list(r, thrift.I32, r.i32) }
