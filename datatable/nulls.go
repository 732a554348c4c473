package datatable

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
)

// Null bitmaps are in the portable Roaring format, which is little-endian.
// They are coded here rather than by the Roaring library because a builder
// needs their exact size as it goes and must never emit runs, and a reader must
// check them in linear time. The tests compare both directions with the library.
const (
	cookieWithoutRuns = 12346
	cookieWithRuns    = 12347
	containerRows     = 1 << 16
	containerWords    = containerRows / 64
	containerBytes    = containerRows / 8
	maxArrayRows      = 4096 // a container with more is stored as a bitmap
)

// A rowSet has a bit per row. At under 1/32 of its column's slots, it needs no compression.
type rowSet []uint64

func (s rowSet) has(row int) bool {
	word := uint(row) / 64
	return word < uint(len(s)) && s[word]&(1<<(uint(row)%64)) != 0
}

// within yields the rows of s from first up to end, counted from first.
func (s rowSet) within(first, end int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for word := first / 64; word < len(s) && 64*word < end; word++ {
			for set := s[word]; set != 0; set &= set - 1 {
				if row := 64*word + bits.TrailingZeros64(set); first <= row && row < end && !yield(row-first) {
					return
				}
			}
		}
	}
}

// orWord adds the rows in mask to the given word, growing s as needed.
func (s *rowSet) orWord(word int, mask uint64) {
	if missing := word + 1 - len(*s); missing > 0 {
		*s = append(*s, make([]uint64, missing)...)
	}
	(*s)[word] |= mask
}

func (s *rowSet) add(row int) { s.orWord(row/64, 1<<(row%64)) }

// addRange adds the rows from first up to end.
func (s *rowSet) addRange(first, end int) {
	for first < end {
		n := min(end-first, 64-first%64)
		s.orWord(first/64, (1<<n-1)<<(first%64))
		first += n
	}
}

// A nullWriter collects one column's null rows, which arrive in ascending order.
type nullWriter struct {
	rows    rowSet
	until   int   // the rows below this have room in rows, and no container after the last
	earlier []int // rows in each container but the last
	count   int   // rows in the last
}

// extendWords keeps a table with few rows from zeroing a whole container.
const extendWords = 64

// extend makes room for a row at or past until, and returns how much the serialized bitmap grew.
func (w *nullWriter) extend(row int) (grown int) {
	if w.until == 0 {
		grown += 8 // cookie and container count
	}
	for len(w.earlier) < row/containerRows {
		w.earlier, w.count = append(w.earlier, w.count), 0
	}
	if w.count == 0 {
		grown += 8 // key, cardinality and offset
	}
	w.rows.orWord(row/64|(extendWords-1), 0)
	w.until = int(min(64*int64(len(w.rows)), math.MaxInt))
	return grown
}

// add records a row below until, and returns how much the serialized bitmap grew.
func (w *nullWriter) add(row int) (grown int) {
	w.rows[uint(row)/64] |= 1 << (uint(row) % 64)
	w.count++
	if w.count > maxArrayRows {
		return 0
	}
	return 2
}

func (w *nullWriter) reset() { *w = nullWriter{rows: w.rows[:0], earlier: w.earlier[:0]} }

func (w *nullWriter) appendTo(out []byte) []byte {
	if w.until == 0 {
		return out
	}
	le := binary.LittleEndian
	counts := append(w.earlier, w.count) //nolint:gocritic // earlier keeps its length
	var keys []int
	for key, count := range counts {
		if count > 0 {
			keys = append(keys, key)
		}
	}
	out = le.AppendUint32(le.AppendUint32(out, cookieWithoutRuns), uint32(len(keys)))
	for _, key := range keys {
		out = le.AppendUint16(le.AppendUint16(out, uint16(key)), uint16(counts[key]-1))
	}
	offset := 8 + 8*len(keys)
	for _, key := range keys {
		out = le.AppendUint32(out, uint32(offset))
		offset += min(2*counts[key], containerBytes)
	}
	for _, key := range keys {
		words := w.rows[key*containerWords : min(len(w.rows), (key+1)*containerWords)]
		out = appendContainer(out, words, counts[key])
	}
	return out
}

func appendContainer(out []byte, words []uint64, count int) []byte {
	if count > maxArrayRows {
		for _, word := range words {
			out = binary.LittleEndian.AppendUint64(out, word)
		}
		return append(out, make([]byte, containerBytes-8*len(words))...)
	}
	for i, word := range words {
		for ; word != 0; word &= word - 1 {
			out = binary.LittleEndian.AppendUint16(out, uint16(64*i+bits.TrailingZeros64(word)))
		}
	}
	return out
}

// A nullParser reads one column's bitmap.
type nullParser struct {
	*parser
	tableRows int
	nulls     rowSet
	next      int // rows must ascend, which keeps the work linear
}

func decodeNulls(p *parser, tableRows int) rowSet {
	n := nullParser{parser: p, tableRows: tableRows}
	var runFlags []byte
	var containers int
	switch cookie, rest := n.uint16(), n.uint16(); {
	case cookie == cookieWithRuns:
		containers = rest + 1
		runFlags = p.borrow((containers + 7) / 8)
	case cookie == cookieWithoutRuns && rest == 0:
		containers = n.uint16()
		if n.uint16() != 0 {
			p.failf("too many containers")
		}
	default:
		p.failf("not a Roaring bitmap")
	}
	descriptions := p.borrow(4 * containers)
	if runFlags == nil || containers >= 4 {
		p.skip(4 * containers) // offsets, which a sequential reader does not need
	}
	for i := 0; i < containers && p.err == nil; i++ {
		key := int(binary.LittleEndian.Uint16(descriptions[4*i:]))
		count := int(binary.LittleEndian.Uint16(descriptions[4*i+2:])) + 1
		if key > (tableRows-1)/containerRows {
			p.failf("container %d is past the table's %d rows", key, tableRows)
			break
		}
		n.container(key*containerRows, count, runFlags != nil && runFlags[i/8]&(1<<(i%8)) != 0)
	}
	return n.nulls
}

func (n *nullParser) container(base, count int, runs bool) {
	switch {
	case runs:
		for left := n.uint16(); left > 0 && n.err == nil; left-- {
			if first, length := base+n.uint16(), n.uint16()+1; n.admit(first, length) {
				n.nulls.addRange(first, first+length)
			}
		}
	case count <= maxArrayRows:
		for ; count > 0 && n.err == nil; count-- {
			if row := base + n.uint16(); n.admit(row, 1) {
				n.nulls.add(row)
			}
		}
	default:
		data := n.borrow(containerBytes)
		for i := range len(data) / 8 {
			if word := binary.LittleEndian.Uint64(data[8*i:]); word != 0 && n.admit(base+64*i, bits.Len64(word)) {
				n.nulls.orWord(base/64+i, word)
			}
		}
	}
}

// admit checks that a span of rows comes in order and lies within the table.
func (n *nullParser) admit(first, length int) bool {
	if first < n.next {
		n.failf("row %d is out of order", first)
	} else if length > n.tableRows-first {
		n.failf("row %d is past the table's %d rows", first+length-1, n.tableRows)
	}
	n.next = first + length
	return n.err == nil
}

func (n *nullParser) uint16() int {
	if data := n.borrow(2); data != nil {
		return int(binary.LittleEndian.Uint16(data))
	}
	return 0
}
