package celltext

// A draft is a short cell as its format spells it. The last byte is the text's length.
//
// In the drafters, a remainder such as quotes%2 or shift%64 changes no value. It lets the compiler drop a bounds check.
type draft [64]byte

// undrafted is the length of a cell that must be spelled the slow way.
const undrafted = len(draft{})

// maxDraft leaves room for two quotes and the length.
const maxDraft = len(draft{}) - 3

func (d *draft) length() int     { return int(d[len(d)-1]) }
func (d *draft) setLength(n int) { d[len(d)-1] = byte(n) }

// enclose ends a draft whose n bytes of text begin at quotes, which is 0 or 1.
func (d *draft) enclose(n int, quotes uint) {
	if quotes > 0 {
		d[0], d[uint(n+1)%uint(len(d))] = '"', '"'
		n += 2
	}
	d.setLength(n)
}

// A draftStyle is a [Format] as the drafters need it.
type draftStyle struct {
	null     draft
	quotes   uint      // on each side of a word
	reserved [3]uint64 // each in every byte
	leading  [256]bool
	// quoted is the style for text that has a separator, if the format has any.
	quoted *draftStyle
	// phrasebook is that of the table being printed, if it is long enough to have one.
	phrasebook *phrasebook
}

func newDraftStyle(f *Format) *draftStyle {
	s := new(draftStyle)
	s.null.setLength(copy(s.null[:maxDraft], f.Null))
	if f.Quoted {
		s.quotes = 1
	}
	for i, c := range []byte(f.Escaped + f.Separators) {
		s.reserved[i] = eachByte * uint64(c)
	}
	if f.Separators != "" {
		s.quoted = newDraftStyle(&Format{Quoted: true, Escaped: f.Escaped})
	}
	for _, c := range []byte(f.Leading) {
		s.leading[c] = true
	}
	return s
}

// A drafter drafts each of values, or marks it as undrafted.
type drafter[T any] func(drafts []draft, values []T, style *draftStyle)

// draftEach is the drafter for any spelling that is never empty.
func draftEach[T any](class Class, spell func([]byte, T) []byte) drafter[T] {
	return func(drafts []draft, values []T, style *draftStyle) {
		for i, v := range values {
			d, quotes := &drafts[i], uint(0)
			if class == Word {
				quotes = style.quotes
			}
			text := spell(d[quotes:quotes], v)
			// A spelling that outgrew the draft for a moment has moved out of it.
			if len(text) > maxDraft || &text[0] != &d[quotes] || class == Real && needsQuotes(class, text) {
				d.setLength(undrafted)
			} else {
				d.enclose(len(text), quotes)
			}
		}
	}
}

func draftNone(drafts []draft, _ int, _ *draftStyle) {
	for i := range drafts {
		drafts[i].setLength(undrafted)
	}
}
