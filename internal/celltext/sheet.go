package celltext

import "slices"

// A sheet has fewer rows if the table is wide. The number is odd, so that its columns do not compete for the same lines of the cache.
const (
	minSheetRows, sheetRows = 7, 63
	sheetDrafts             = 1024
)

// A sheet prints rows a few at a time. Each column first drafts its short cells, in a loop over
// one type. A row is then put together with copies of a fixed size. That is about twice as fast as
// spelling one cell after another, which is left for those that have no draft.
type sheet struct {
	printer *Printer
	format  *Format
	style   *draftStyle
	labels  []label // by column
	drafts  []draft // by column, and then by row
	scratch []byte
}

// A label is what comes before a column's cells.
type label struct {
	padded half
	text   string
}

func newSheet(p *Printer, f *Format) *sheet {
	s := &sheet{printer: p, format: f, style: newDraftStyle(f), labels: make([]label, len(p.Schema))}
	for i := range s.labels {
		l := &s.labels[i]
		l.text = string(AppendComma(nil, i))
		if f.Labels != nil {
			l.text += f.Labels[i]
		}
		copy(l.padded[:], l.text)
	}
	return s
}

// print appends a table's rows to the printer's text.
func (s *sheet) print(columns []Column, rows int) {
	p, height := s.printer, min(rows, sheetRows, max(minSheetRows, sheetDrafts/max(1, len(columns))|1))
	s.drafts = slices.Grow(s.drafts[:0], height*len(columns))[:height*len(columns)]
	for first := 0; first < rows && p.Err == nil; first += height {
		n := min(height, rows-first)
		for i := range columns {
			columns[i].draft(s.drafts[i*height:][:n], first, s.style)
		}
		for i := 0; i < n && p.Err == nil; i++ {
			if p.Rows > 0 {
				p.Text = append(p.Text, s.format.Between...)
			}
			p.Text = append(p.Text, s.format.Open...)
			for next := s.copyDrafts(0, i, height); next < len(columns); next = s.copyDrafts(next+1, i, height) {
				p.Text = append(p.Text, s.labels[next].text...)
				if d := &s.drafts[next*height+i]; d.length() != undrafted {
					p.Text = append(p.Text, d[:d.length()]...)
				} else {
					s.spell(&columns[next], first+i)
				}
				p.Spill()
			}
			p.Text = append(p.Text, s.format.Close...)
			p.Rows++
			p.Spill()
		}
	}
}

// copyDrafts appends a row's cells from the given column on. It returns the first that it could not copy.
func (s *sheet) copyDrafts(column, row, height int) int {
	const room = len(half{}) + len(draft{})
	text, labels, drafts := s.printer.Text, s.labels, s.drafts
	at := len(text)
	text = text[:min(cap(text), flushBytes+room)]
	for i := column*height + row; column < len(labels); column, i = column+1, i+height {
		l, d := &labels[column], &drafts[i]
		width, n := len(l.text), d.length()
		if n == undrafted || width > len(half{}) || at+room > len(text) {
			break
		}
		to := (*[room]byte)(text[at : at+room])
		cell := (*draft)(to[width:])
		copyHalf((*half)(to[:]), &l.padded)
		copyHalf((*half)(cell[:]), (*half)(d[:]))
		if n > len(half{}) {
			copyHalf((*half)(cell[len(half{}):]), (*half)(d[len(half{}):]))
		}
		at += width + n
	}
	s.printer.Text = s.printer.Text[:at]
	return column
}

// A half is half a draft.
type half [32]byte

// copyHalf moves 16 bytes at a time. For more, the compiler would call memmove, in case the two overlap.
func copyHalf(to, from *half) {
	*(*[16]byte)(to[:]) = *(*[16]byte)(from[:])
	*(*[16]byte)(to[16:]) = *(*[16]byte)(from[16:])
}

// spell appends a cell of any kind and length.
func (s *sheet) spell(c *Column, row int) {
	p, f := s.printer, s.format
	var cell []byte
	var null bool
	if c.borrow != nil {
		cell, null = c.borrow(row)
	} else {
		s.scratch, null = c.Append(s.scratch[:0], row)
		cell = s.scratch
	}
	switch {
	case null:
		p.Text = append(p.Text, f.Null...)
	case c.class == Nested:
		p.Append(cell, f.EscapeNested(cell))
	case c.class == Text || len(cell) == 0:
		p.Append(cell, f.Escape(cell))
	case c.borrow != nil:
		p.Append(cell, f.word(hexadecimal))
	case needsQuotes(c.class, cell):
		p.Append(cell, f.word(Verbatim))
	default:
		p.Text = append(p.Text, cell...)
	}
}
