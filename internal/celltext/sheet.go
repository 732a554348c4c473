package celltext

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
	lanes   []lane
	drafts  []draft // of all lanes
	scratch []byte
}

// A lane is a column of the sheet.
type lane struct {
	// label comes before each cell. If it fits, padded has it too, and width is its length; otherwise width is undrafted.
	padded half
	width  uint
	label  string
	drafts *[sheetRows + 1]draft // by row. Those past the sheet's height are the next lane's
}

func (l *lane) setLabel(label string) {
	l.label, l.width = label, uint(undrafted)
	if len(label) <= len(l.padded) {
		l.width = uint(copy(l.padded[:], label))
	}
}

func newSheet(p *Printer, f *Format) *sheet {
	s := &sheet{printer: p, format: f, style: newDraftStyle(f), lanes: make([]lane, len(p.Schema))}
	for i := range s.lanes {
		label := string(AppendComma(nil, i))
		if f.Labels != nil {
			label += f.Labels[i]
		}
		s.lanes[i].setLabel(label)
	}
	return s
}

// layOut readies the sheet for a table of so many rows, and returns how many it takes at a time.
func (s *sheet) layOut(rows int) (height int) {
	height = min(rows, sheetRows, max(minSheetRows, sheetDrafts/max(1, len(s.lanes))|1))
	if size := height*len(s.lanes) + sheetRows + 1; len(s.drafts) < size {
		s.drafts = make([]draft, size)
	}
	for i := range s.lanes {
		s.lanes[i].drafts = (*[sheetRows + 1]draft)(s.drafts[i*height:])
	}
	s.style.openPhrasebook(rows)
	return height
}

// print appends a table's rows to the printer's text.
func (s *sheet) print(columns []Column, rows int) {
	p, height := s.printer, s.layOut(rows)
	for first := 0; first < rows && p.Err == nil; first += height {
		n := min(height, rows-first)
		for i := range columns {
			columns[i].draft(s.lanes[i].drafts[:n], first, s.style)
		}
		for i := 0; i < n && p.Err == nil; i++ {
			if p.Rows > 0 {
				p.Text = appendMarks(p.Text, s.format.Between)
			}
			p.Text = appendMarks(p.Text, s.format.Open)
			for next := s.copyDrafts(0, i); next < len(columns); next = s.copyDrafts(next+1, i) {
				l := &s.lanes[next]
				p.Text = append(p.Text, l.label...)
				if d := &l.drafts[i]; d.length() != undrafted {
					p.Text = append(p.Text, d[:d.length()]...)
				} else {
					s.spell(&columns[next], first+i)
				}
				p.Spill()
			}
			p.Text = appendMarks(p.Text, s.format.Close)
			p.Rows++
			p.Spill()
		}
	}
}

// appendMarks is append for a byte or two, without its call.
func appendMarks(text []byte, marks string) []byte {
	for i := range len(marks) {
		text = append(text, marks[i])
	}
	return text
}

// copyDrafts appends a row's cells from the given column on. It returns the first that it could not copy.
func (s *sheet) copyDrafts(column, row int) int {
	text := s.printer.Text
	end, copied := copyLanes((*paper)(text[:len(paper{})]), uint(len(text)), s.lanes[column:], uint(row))
	s.printer.Text = text[:end]
	return column + copied
}

// copyLanes is apart so that all it needs stays in registers.
//
//go:noinline
func copyLanes(text *paper, at uint, lanes []lane, row uint) (end uint, copied int) {
	row %= sheetRows + 1
	for i := range lanes {
		l := &lanes[i]
		d := &l.drafts[row]
		width, n := l.width, uint(d.length())
		if n >= uint(undrafted) || width > uint(len(half{})) || at > flushBytes {
			return at, i
		}
		to := (*[len(half{}) + len(draft{})]byte)(text[at:])
		cell := (*draft)(to[width:])
		copyHalf((*half)(to[:]), &l.padded)
		copyHalf((*half)(cell[:]), (*half)(d[:]))
		if n > uint(len(half{})) {
			copyHalf((*half)(cell[len(half{}):]), (*half)(d[len(half{}):]))
		}
		at += width + n
	}
	return at, len(lanes)
}

// A half is half a draft.
type half [32]byte

// copyHalf moves 16 bytes at a time. For more, the compiler would call memmove, in case the two overlap.
func copyHalf(to, from *half) {
	*(*[16]byte)(to[:]) = *(*[16]byte)(from[:])
	*(*[16]byte)(to[16:]) = *(*[16]byte)(from[16:])
}

func copyDraft(to, from *draft) {
	copyHalf((*half)(to[:]), (*half)(from[:]))
	copyHalf((*half)(to[len(half{}):]), (*half)(from[len(half{}):]))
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
