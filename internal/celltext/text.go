package celltext

import "github.com/tablewire/tablewire/datatable"

// A phrasebook has the drafts of a table's first strings, by id. A column of few values, such as
// a status or a country, has shown them all by then. A draft of no length is not made yet.
type phrasebook [256]draft

// hasPhrasebook reports whether a table of so many rows is long enough for one to pay.
func hasPhrasebook(rows int) bool { return rows > len(phrasebook{}) }

// openPhrasebook begins that of a new table.
func (s *draftStyle) openPhrasebook(rows int) {
	switch {
	case !hasPhrasebook(rows):
	case s.phrasebook == nil:
		s.phrasebook = new(phrasebook)
	default:
		clear(s.phrasebook[:])
	}
}

// A textColumn drafts from the phrasebook where it can.
type textColumn struct {
	cells *batch[datatable.Borrowed]
	ids   *batch[int32]
	plain Column
}

func openText(table *datatable.Table, index int) (Column, error) {
	cells, err := openBatch(datatable.ReadBorrowed, table, index, sheetRows)
	if err != nil {
		return Column{}, err
	}
	c := cells.column(Text, func(dst []byte, text datatable.Borrowed) []byte { return append(dst, text...) }, draftTexts)
	c.borrow = cells.at
	if hasPhrasebook(table.Rows()) {
		ids, _ := openBatch(datatable.ReadStringIDs, table, index, sheetRows) // any column of text has them
		c.draft = (&textColumn{cells, ids, c}).draft
	}
	return c, nil
}

func (c *textColumn) draft(drafts []draft, row int, style *draftStyle) {
	ids, book := c.ids.read(row, len(drafts)), style.phrasebook
	var all int32
	for _, id := range ids {
		all |= id
	}
	if int(all) >= len(book) {
		c.plain.draft(drafts, row, style)
		return
	}
	drafts = drafts[:len(ids)]
	for i, id := range ids {
		d := &book[uint8(id)]
		if d.length() == 0 && !c.ids.isNull(row+i) {
			draftTexts(book[id:id+1], c.cells.read(row+i, 1), style)
		}
		copyDraft(&drafts[i], d)
	}
	c.ids.draftNulls(drafts, row, style)
}
